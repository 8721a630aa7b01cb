"""The entry point, where any failure becomes a short message and an exit status."""

import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib.util import find_spec

EXTRA = ("fastexcel", "jinja2", "matplotlib", "polars", "pyarrow", "typer")
_OPTIONS = {"n_components": "components", "n_features_to_select": "size", "aggfunc": "statistic"}
_KEYWORD = re.compile(rf"\b({'|'.join(_OPTIONS)}|missing|device|task|criterion|threshold)=(?=\S)")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    if absent := [name for name in EXTRA if find_spec(name) is None]:
        print(
            f"semiaxis: The command needs {', '.join(absent)}. Install semiaxis with the extra "
            "`cli`: pip install '.[cli]' in its folder.",
            file=sys.stderr,
        )
        return 1
    import typer

    from semiaxis._cli.commands import app

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _complain(str(message))
            status = app(arguments or ["--help"], prog_name="semiaxis", standalone_mode=False)
        sys.stdout.flush()
    except typer.TyperException as error:
        _complain(f"{' '.join(error.format_message().split())} See --help.")
        return 2
    except BrokenPipeError:
        # The reader has seen enough. Python would report the pipe again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        _complain(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        return 1
    except Exception as error:
        if os.environ.get("SEMIAXIS_TRACEBACK"):
            raise
        expected = isinstance(error, ValueError | TypeError | MemoryError)
        _complain(str(error) if expected and str(error) else f"{type(error).__name__}: {error}")
        return 1
    return status or 0


def _complain(message: str) -> None:
    from semiaxis._data.table import printable

    # The library's messages name its arguments, which here are options.
    message = _KEYWORD.sub(lambda found: f"--{_OPTIONS.get(found[1], found[1])} ", message)
    lines = [printable(line) for line in message.split("\n") if line.strip()]
    print("semiaxis:", "\n".join(lines[:2]), file=sys.stderr)
