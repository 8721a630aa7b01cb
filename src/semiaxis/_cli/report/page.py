"""The command `report`: read the file, build each section, and fill in the template."""

from collections.abc import Callable
from pathlib import Path

import jinja2
from markupsafe import Markup

from semiaxis._backend import find_backend
from semiaxis._cli.options import Input
from semiaxis._cli.output import notify, require_apart
from semiaxis._cli.reading.files import open_dataset
from semiaxis._cli.report import exploring, reducing
from semiaxis._cli.report.parts import Section, as_markup
from semiaxis._cli.report.study import Study
from semiaxis._cli.selection import explain_task, find_target, settle_task
from semiaxis._data.files import written_whole
from semiaxis._data.table import printable

MOST_COLUMNS = 200

_SECTIONS: dict[str, Callable[[Study], Section]] = {
    "Summary": exploring.summary,
    "Distributions": exploring.distributions,
    "Correlations": exploring.correlations,
    "Categories": exploring.categories,
    "Components": reducing.components,
    "Outliers": reducing.outliers,
    "Selected variables": reducing.selection,
}


def write(source: Input, output: Path, target: str | None, task: str, device: str | None) -> None:
    """Write the page, and print what it was made from."""
    require_apart([output], [source.path])
    if device is not None:
        find_backend(device)  # Otherwise each section would fail by itself.
    with open_dataset(source) as data:
        outcome = find_target(data, target)
        names = data.variables(besides=outcome, text=True)
        if len(names) > MOST_COLUMNS:
            raise ValueError(
                f"The report would have {len(names):,} columns, and the limit is {MOST_COLUMNS}."
                "\nChoose some with --columns, or use the commands pca and select."
            )
        frame = data.load([*names, *outcome], labelled=True)
    notes = data.account([*names, *outcome])
    for name in outcome:
        notes += explain_task(frame[name], task)
        task = settle_task(frame[name], task)
    study = Study(frame, names, next(iter(outcome), None), task, device)
    sections, failures = {}, []
    for title, build in _SECTIONS.items():
        try:
            sections[title] = build(study)
        except ValueError as error:  # The other sections may well suit this data.
            sections[title] = Section(f"Not computed. {' '.join(str(error).splitlines())}")
            failures.append(f"{title}: {sections[title].sentence}")
    page = _render(name=source.name, study=study, notes=notes, sections=sections)
    with written_whole(output) as file:
        file.write(page.encode())
    notify([*notes, *failures, f"Wrote the report to {output}."])


def _render(**contents: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["table"] = as_markup
    return environment.get_template("page.html").render(contents)
