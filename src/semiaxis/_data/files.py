"""Writing a file so that it is either whole or untouched."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def written_whole(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` if the block ends without an error.

    In all else it is a plain write: it follows links, keeps the permissions of a file that is
    there, refuses one that is read-only, and writes straight into a pipe or a device.
    """
    if Path(path).exists() and not Path(path).is_file():
        with Path(path).open("wb") as file:
            yield file
        return
    target = Path(path).resolve()
    draft = target.with_name(f".semiaxis-{secrets.token_hex(8)}.part")
    try:
        with _open_draft(draft, target, os.fspath(path)) as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
        with draft.open("r+b") as written:  # The block may have closed the file that it was given.
            os.fsync(written.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _open_draft(draft: Path, target: Path, name: str) -> BinaryIO:
    try:
        if target.exists():
            target.open("ab").close()  # Replacing a file would not ask for the right to write it.
        return draft.open("x+b")
    except OSError as error:
        raise type(error)(error.errno, error.strerror, name) from None
