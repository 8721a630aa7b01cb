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
_KEYWORDS = "|".join([*_OPTIONS, "missing", "device", "task", "criterion", "threshold"])
_KEYWORD = re.compile(rf"""(?<!\w)(?:'[^']*'|"[^"]*")|(?<![^\s(])({_KEYWORDS})=(?=\S)""")
"""An argument of the library, or else quoted text, which is the user's own."""
_SHAPE = re.compile(r"min\(n_samples, n_features\)=(\d+), for n_samples=(\d+) and n_features=(\d+)")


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
            warnings.showwarning = lambda message, *_, **__: _complain(_with_options(message))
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
        message = _with_options(error)
        _complain(message if expected and message else f"{type(error).__name__}: {message}")
        return 1
    return status or 0


def _with_options(message: object) -> str:
    """Name options where a message of the library names its arguments."""
    text = _SHAPE.sub(r"\1, for \2 rows and \3 columns", str(message))
    return _KEYWORD.sub(lambda x: f"--{_OPTIONS.get(x[1], x[1])} " if x[1] else x[0], text)


def _complain(message: str) -> None:
    from semiaxis._data.table import printable

    lines = [printable(line) for line in message.split("\n") if line.strip()]
    print("semiaxis:", "\n".join(lines[:2]), file=sys.stderr)
