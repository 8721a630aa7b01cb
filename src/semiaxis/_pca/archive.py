"""The container of a model file: an uncompressed ZIP of one JSON header and NumPy arrays."""

import io
import json
import math
import os
import struct
import tokenize
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from semiaxis._backend import Array
from semiaxis._data.files import written_whole

FORMAT = "semiaxis.PCA"
VERSION = 1

_HEADER = "model.json"
_FOREIGN = "is not a semiaxis model file. Pass a file that PCA.save wrote."
_MOST_MEMBERS = 64
_DAMAGE = (
    *(ArithmeticError, AttributeError, EOFError, LookupError, OSError, RuntimeError),
    *(SyntaxError, TypeError, ValueError, struct.error, tokenize.TokenError, zipfile.BadZipFile),
)
"""What the readers of ZIP, JSON and arrays, and the checks after them, raise on wrong bytes."""


class _Refusal(ValueError):
    """A file is whole, but not for this reader."""


def write_archive(
    path: str | os.PathLike[str], header: Mapping[str, Any], arrays: Mapping[str, Array]
) -> None:
    """Write a header and some NumPy arrays. The same content gives the same bytes."""
    text = json.dumps({"format": FORMAT, "version": VERSION, **header}, indent=1)
    with written_whole(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), text)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                ordered = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
                np.lib.format.write_array(member, ordered, (1, 0), allow_pickle=False)


@contextmanager
def read_archive(path: str | os.PathLike[str]) -> Iterator[tuple[Any, dict[str, Array]]]:
    """Yield the header and the arrays. An error in making sense of them is put down to damage."""
    with Path(path).open("rb") as file:
        try:
            if file.read(4) != b"PK\x03\x04":
                raise _Refusal(_FOREIGN)
            with zipfile.ZipFile(file) as archive:
                _require_plain(archive, os.fstat(file.fileno()).st_size)
                header = _header(archive)
                names = (name for name in archive.namelist() if name != _HEADER)
                arrays = {name.removesuffix(".npy"): _array(archive.read(name)) for name in names}
            yield header, arrays
        except _Refusal as error:
            raise ValueError(f"{os.fspath(path)!r} {error}") from None
        except _DAMAGE as error:
            raise ValueError(
                f"{os.fspath(path)!r} is cut short or damaged ({error!r:.200}). "
                "Copy or save the model again."
            ) from error


def _require_plain(archive: zipfile.ZipFile, size: int) -> None:
    """Refuse, before any member is read, an archive that could unpack to more than its size."""
    members = archive.infolist()
    if _HEADER not in archive.namelist() or len(members) > _MOST_MEMBERS:
        raise _Refusal(_FOREIGN)
    if any(member.compress_type != zipfile.ZIP_STORED for member in members):
        raise _Refusal("has compressed members, which PCA.save never writes. Pass the original.")
    if sum(max(member.file_size, member.compress_size) for member in members) > size:
        raise ValueError("its members claim more bytes than it has")


def _header(archive: zipfile.ZipFile) -> Any:
    header = json.loads(archive.read(_HEADER))
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise _Refusal(_FOREIGN)
    if header["version"] > VERSION:
        raise _Refusal(
            f"has format version {header['version']}, but this semiaxis reads up to {VERSION}. "
            "Upgrade semiaxis."
        )
    return header


def _array(data: bytes) -> Array:
    """Read an array without trusting its stated shape, which NumPy would allocate first."""
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    if fortran or dtype.str not in ("<f4", "<f8"):
        raise ValueError(f"an array has the type {dtype.str} or Fortran order")
    if math.prod(shape) * dtype.itemsize != len(data) - stream.tell():
        raise ValueError(f"an array does not have the bytes for its shape {shape}")
    array = np.frombuffer(data, dtype, offset=stream.tell()).reshape(shape).astype(dtype.name)
    if not np.isfinite(array).all():
        raise ValueError("an array is not finite")
    return array
