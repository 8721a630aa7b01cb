"""The commands and their options. Each loads its work when it runs, so that --help is quick."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option, Typer

from semiaxis._cli.options import EXAMPLES, Format, Input, Mark

app = Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def _names(text: str, *flags: str) -> Any:
    return Option(*flags, help=text, metavar="A,B")


def _name(text: str, *flags: str) -> Any:
    return Option(*flags, help=text, metavar="COLUMN")


def _file(text: str, *flags: str) -> Any:
    return Option(*flags, help=text, metavar="FILE")


_INPUT_OPTIONS = {
    "file": Annotated[
        Path | None,
        Argument(help="CSV, TSV, Excel, Parquet, .npy, or - for standard input.", metavar="FILE"),
    ],
    "example": Annotated[
        str | None, Option(help=f"Built-in data: {', '.join(EXAMPLES)}.", metavar="NAME")
    ],
    "columns": Annotated[list[str], _names("Use these columns.", "--columns", "-c")],
    "exclude": Annotated[list[str], _names("Leave these columns out.", "--exclude", "-x")],
    "categories": Annotated[list[str], _names("Columns that hold categories, not amounts.")],
    "label": Annotated[str | None, _name("The column that names the rows.")],
    "sheet": Annotated[str | None, Option(help="The sheet of a workbook.", metavar="NAME")],
    "header": Annotated[
        int | None, Option(help="The line of the column names, or 0.", metavar="LINE", min=0)
    ],
    "separator": Annotated[str | None, Option(help="A character, tab or space.", metavar="TEXT")],
    "decimal": Annotated[Mark | None, Option(help="The decimal mark.")],
    "encoding": Annotated[str | None, Option(help="If not UTF-8: cp1252, ...", metavar="NAME")],
    "na": Annotated[list[str], Option(help="A further mark of a missing cell.", metavar="TEXT")],
    "as_is": Annotated[bool, Option("--as-is", help="Analyse totals and row numbers as data.")],
}

_NONE: Any = ()
"""Typer wants a list for an option that repeats, and a default must not be one."""

_Form = Annotated[Format, Option("--format", help="For people, or for scripts.")]
_Device = Annotated[str | None, Option(help="Where to work, such as cuda.", metavar="NAME")]
_Task = Annotated[
    Literal["auto", "regression", "classification"],
    Option(help="Whether a target of whole numbers holds amounts or classes."),
]


def _reads_input(command: Callable[..., None]) -> Callable[..., None]:
    """Register a command, with the options of `Input` in place of its parameter `source`."""
    shared = [
        inspect.Parameter(
            field.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=field.default,
            annotation=_INPUT_OPTIONS[field.name],
        )
        for field in fields(Input)
    ]
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "source"]

    @functools.wraps(command, assigned=("__name__", "__doc__"))
    def run(**options: Any) -> None:
        source = Input(**{parameter.name: options.pop(parameter.name) for parameter in shared})
        command(source=source, **options)

    run.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *shared]}
    return app.command()(run)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"semiaxis {version('semiaxis')}")
        raise Exit


@app.callback(epilog="Try: semiaxis pca --example cereals")
def semiaxis(
    version: Annotated[
        bool, Option("--version", help="Show the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """PCA, summary statistics and variable reduction for a table in a file."""


@_reads_input
def describe(
    *,
    source: Input,
    quantiles: Annotated[list[str], Option(help="Further quantiles.", metavar="0.25,0.75")] = _NONE,
    form: _Form = "table",
) -> None:
    """Summarise each numeric column."""
    from semiaxis._cli import summaries

    summaries.describe(source, quantiles, form)


@_reads_input
def corr(
    *,
    source: Input,
    method: Annotated[
        Literal["pearson", "spearman"], Option(help="Correlate values, or their ranks.")
    ] = "pearson",
    missing: Annotated[
        Literal["pairwise", "drop"], Option(help="Use the rows of each pair, or complete rows.")
    ] = "pairwise",
    device: _Device = None,
    form: _Form = "table",
) -> None:
    """Correlate each pair of numeric columns."""
    from semiaxis._cli import summaries

    summaries.corr(source, form, method=method, missing=missing, device=device)


@_reads_input
def pivot(
    *,
    source: Input,
    by: Annotated[list[str], _names("The keys down the side.")],
    across: Annotated[list[str], _names("The keys along the top.")] = _NONE,
    statistic: Annotated[
        list[str],
        Option(
            help="count, percent, sum, mean, median, min, max or std. "
            "[default: the mean of --columns, or else the count of rows]",
            metavar="NAMES",
        ),
    ] = _NONE,
    bins: Annotated[
        list[str], Option(help="A key's bin width, or edges: RM=1, RM=3,5,9.", metavar="KEY=...")
    ] = _NONE,
    form: _Form = "table",
) -> None:
    """Count rows, or summarise --columns, by group."""
    from semiaxis._cli import summaries

    summaries.pivot(source, by, across, statistic, bins, form)


@_reads_input
def pca(
    *,
    source: Input,
    components: Annotated[
        str | None,
        Option(
            "--components", "-k", help="A count, a share such as 0.9, kaiser or mle.", metavar="K"
        ),
    ] = None,
    scale: Annotated[bool, Option(help="Standardise the columns.")] = True,
    missing: Annotated[
        Literal["drop", "mean", "iterative"],
        Option(help="Leave out incomplete rows, or fill their cells."),
    ] = "drop",
    loadings: Annotated[
        Literal["weights", "correlations", "contributions"],
        Option(help="What to show as loadings."),
    ] = "weights",
    varimax: Annotated[bool, Option("--varimax", help="Rotate the loadings.")] = False,
    only: Annotated[Literal["summary", "loadings"] | None, Option(help="Print one table.")] = None,
    scores: Annotated[Path | None, _file("Write each row's scores, as CSV.")] = None,
    save: Annotated[Path | None, _file("Write the model, for `transform`.")] = None,
    device: _Device = None,
    form: _Form = "table",
) -> None:
    """Find the principal components."""
    from semiaxis._cli import components as work

    view = work.View(loadings, varimax, only, form)
    options = {"scale": scale, "missing": missing, "device": device}
    work.pca(source, components, options, view, scores=scores, save=save)


@_reads_input
def transform(
    *,
    model: Annotated[Path, Argument(help="A model that `pca --save` wrote.", metavar="MODEL")],
    source: Input,
    output: Annotated[
        Path | None, _file("Write here, and not to the screen.", "--output", "-o")
    ] = None,
    device: _Device = None,
) -> None:
    """Score rows with a saved model, as CSV."""
    from semiaxis._cli import components as work

    work.transform(model, source, output, device)


@_reads_input
def select(
    *,
    source: Input,
    target: Annotated[str | None, _name("The column to predict.", "--target", "-t")] = None,
    method: Annotated[
        Literal["correlation", "stepwise", "forward", "backward", "exhaustive", "genetic", "tree"]
        | None,
        Option(
            help="A correlation filter, a search for a regression subset, or a pruned tree. "
            "[default: correlation without a target, tree for many classes, or else stepwise]"
        ),
    ] = None,
    criterion: Annotated[
        Literal["bic", "aic", "cp", "adjusted_r2", "cv"] | None,
        Option(help="How subsets are judged. [default: bic]"),
    ] = None,
    size: Annotated[int | None, Option(help="The size of the subset.", metavar="N", min=1)] = None,
    keep: Annotated[list[str], _names("Columns that every subset has.")] = _NONE,
    threshold: Annotated[
        float | None, Option(help="The filter's largest correlation. [default: 0.9]", metavar="R")
    ] = None,
    task: _Task = "auto",
    device: _Device = None,
    form: _Form = "table",
) -> None:
    """Choose a few of the columns."""
    from semiaxis._cli import selection

    choice = selection.Choice(method, criterion, size, keep, threshold, task, device)
    selection.select(source, target, choice, form)


@_reads_input
def report(
    *,
    source: Input,
    output: Annotated[Path, _file("The page to write.", "--output", "-o")],
    target: Annotated[str | None, _name("The column to explain.", "--target", "-t")] = None,
    task: _Task = "auto",
    device: _Device = None,
) -> None:
    """Write the whole analysis as one HTML page."""
    from semiaxis._cli.report import page

    page.write(source, output, target, task, device)


@app.command()
def devices(form: _Form = "table") -> None:
    """List the array libraries, and what each sees."""
    from semiaxis._cli import summaries

    summaries.devices(form)
