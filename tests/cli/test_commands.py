"""Options, output, and what the command does when something is wrong."""

import csv
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import semiaxis as sx
from tests import reference
from tests.cli.test_text_files import CLEAN, long_file

CEREALS = ("--example", "cereals")
ODD_NAMES = ["<script>alert(1)</script>", "=1+1", "\x1b[31mred\x1b]0;title\x07", "@SUM(A1)", "-2+3"]


def in_new_process(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


@pytest.fixture
def planted(rng, tmp_path):
    """A table in which b and the town explain each target, and echo repeats a."""
    frame = pd.DataFrame(rng.standard_normal((300, 3)), columns=["a", "b", "c"])
    frame["echo"] = -frame.a + 0.01 * rng.standard_normal(300)
    frame["town"] = rng.choice(["Ely", "Rye", "Wem"], 300)
    signal = 2 * frame.b + 3 * (frame.town == "Rye")
    frame["amount"] = signal + 0.3 * rng.standard_normal(300)
    frame["bought"] = np.where(signal + rng.logistic(size=300) > 1, "yes", "no")
    frame["grade"] = np.digitize(frame.b, [-0.5, 0.5])
    frame.to_csv(tmp_path / "planted.csv", index=False)
    return tmp_path / "planted.csv"


def test_help_loads_nothing_heavy():
    done = in_new_process(
        "import sys; from semiaxis._cli.main import main\n"
        "main(['--help']); main(['pca', '--help'])\n"
        "print({'numpy', 'polars', 'rich', 'sklearn', 'matplotlib'} & set(sys.modules))"
    )
    assert "Find the principal components." in done.stdout
    assert done.stdout.endswith("set()\n")


def test_without_the_extra_one_line_says_what_to_install():
    done = in_new_process(
        "import runpy, sys; sys.modules['typer'] = None\n"
        "runpy.run_module('semiaxis', run_name='__main__')"
    )
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert "needs typer" in line
    assert "[cli]" in line


def test_a_reader_that_leaves_early_gets_no_complaint(write):
    path = write(long_file(20_000))
    arguments = [sys.executable, "-m", "semiaxis", "pivot", path, "--by", "name", "--format", "csv"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"name,")
        process.stdout.close()
        assert b"pipe" not in process.stderr.read().lower()


def test_the_formats_agree_and_keep_notices_apart(command, write):
    arguments = "describe", write(CLEAN), "--quantiles", "0.25"
    expected = pd.read_csv(arguments[1]).describe().T[["mean", "25%", "count"]]
    as_json, as_csv = command.json(*arguments), command(*arguments, "--format", "csv")
    np.testing.assert_allclose(as_json.cells(columns=list(expected)), expected, rtol=1e-14)
    rows = list(csv.reader(as_csv.out.splitlines()))
    assert [list(map(float, row[1:])) for row in rows[1:]] == as_json.cells().tolist()
    as_text = command(*arguments)
    assert len({len(line) for line in as_text.out.splitlines()}) == 1
    assert as_text.err == as_csv.err == as_json.err
    assert (
        as_text.err
        == "Used 5 rows and 3 columns: price, share and visits.\nLeft out town (text).\n"
    )


@pytest.mark.parametrize("missing", ["pairwise", "drop"])
def test_rank_correlations_equal_those_of_pandas(command, missing):
    frame = pd.read_csv(reference.FOLDER / "cereals.csv").select_dtypes("number")
    expected = (frame.dropna() if missing == "drop" else frame).corr("spearman")
    result = command.json("corr", *CEREALS, "--method", "spearman", "--missing", missing)
    np.testing.assert_allclose(result.cells(), expected, atol=1e-12)
    assert f"Used {74 if missing == 'drop' else 77} rows" in result.err


def test_filling_means_equals_filling_them_by_hand(command):
    X = reference.matrix("cereals")
    X = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
    result = command.json("pca", *CEREALS, "--missing", "mean")
    expected = np.linalg.eigvalsh(np.corrcoef(X.T))[::-1]
    np.testing.assert_allclose(result.cells("summary")[:, 0], expected, rtol=1e-9)
    assert "Filled 4 missing cells in carbo, sugars and potass with column means." in result.err
    assert "Used 77 rows" in command("pca", *CEREALS, "--missing", "iterative", "-k", "3").err


@pytest.mark.parametrize(("k", "expected"), [("3", 3), ("0.8", 5), ("80%", 5), ("Kaiser", 4)])
def test_ways_to_choose_the_components(command, k, expected):
    result = command("pca", *CEREALS, "-k", k, "--only", "loadings", "--format", "csv")
    assert result.out.splitlines()[0].split(",")[1:] == [f"PC{i + 1}" for i in range(expected)]


def test_transform_matches_columns_by_name(command, write):
    command("pca", write(CLEAN), "--save", "model", "--scores", "fitted.csv")
    frame = pd.read_csv("data.csv").iloc[:, ::-1].rename(columns=str.upper).assign(extra=1.5)
    frame.to_csv("new.csv", index=False)
    command("transform", "model", "new.csv", "-o", "scores.csv")
    fitted, scores = (pd.read_csv(name, index_col=0) for name in ("fitted.csv", "scores.csv"))
    pd.testing.assert_frame_equal(scores, fitted, check_names=False)
    assert len(scores) == 5
    assert "no column 'price'" in command.error("transform", "model", write("a,b\n3,4\n"))


def test_transform_with_a_model_that_has_no_names(command, write, rng):
    model = sx.PCA(1).fit(rng.standard_normal((9, 2)))
    model.save("model")
    assert "with no names, but the input has 3" in command.error("transform", "model", write(CLEAN))
    assert "missing in share" in command.error("transform", "model", "data.csv", "-x", "price")
    first = command("transform", "model", "data.csv", "-x", "share").out.splitlines()[1]
    assert float(first.removeprefix("Ely,")) == pytest.approx(
        model.transform([[1234.5, 1200]])[0, 0]
    )


@pytest.mark.parametrize(
    ("options", "expected", "how"),
    [
        ([], "a b c", "A filter"),
        (["--keep", "ECHO"], "b c echo", "A filter"),
        (["-t", "amount"], "b town", "Stepwise linear"),
        (["-t", "amount", "--method", "exhaustive", "--size", "1"], "b", "Exhaustive linear"),
        (["-t", "amount", "--keep", "c"], "b c town", "Stepwise linear"),
        (["-t", "bought"], "b town", "Stepwise logistic"),
        (["-t", "grade"], "b", "A pruned classification tree"),
        (["-t", "grade", "--task", "regression"], "b", "Stepwise linear"),
    ],
)
def test_select_finds_what_was_planted(command, planted, options, expected, how):
    result = command.json("select", planted, "-x", "amount,bought,grade", *options)
    assert [
        name for name, row in result.table("columns").items() if row["kept"]
    ] == expected.split()
    assert how in result.err


def test_select_shows_people_each_step(command, planted):
    lines = command("select", planted, "-t", "amount", "-c", "a,b,town").out.splitlines()
    assert lines[2].endswith("+b")
    assert lines[3].split()[-2:] == ["yes", "+town"]


def test_devices_reports_a_library_that_is_absent_or_broken(command, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    (tmp_path / "cupy.py").write_text("raise OSError('libcuda.so.1 not found')")
    monkeypatch.syspath_prepend(tmp_path)
    result = command.json("devices")
    assert result.table()["numpy"] == {"version": np.__version__, "devices": "cpu"}
    assert "For torch, install semiaxis with the extra `torch`." in result.err
    assert "cupy is installed, but does not load: libcuda.so.1 not found" in result.err


def test_odd_names_stay_text(command, tmp_path, rng):
    frame = pd.DataFrame(rng.standard_normal((5, 5)), index=ODD_NAMES, columns=ODD_NAMES)
    frame.rename_axis("+key").to_csv("data.csv")
    results = [
        command("pca", "data.csv", "--scores", "scores.csv"),
        command("corr", "data.csv", "--format", "csv"),
        command("pivot", "data.csv", "--by", "+key", "--format", "csv"),
        command.json("describe", "data.csv"),
    ]
    scores = (tmp_path / "scores.csv").read_text()
    shown = [scores, command.error("pca", "data.csv", "-c", "nothing")]
    shown += [text for result in results for text in (result.out, result.err)]
    assert all(text.replace("\n", "").isprintable() for text in shown)
    assert list(results[-1].table()) == ODD_NAMES
    inert = [ODD_NAMES[0], "'=1+1", r"\x1b[31mred\x1b]0;title\x07", "'@SUM(A1)", "'-2+3"]
    assert [row[0] for row in csv.reader(scores.splitlines())] == ["'+key", *inert]
    assert next(csv.reader(results[1].out.splitlines()))[1:] == inert
    assert {row[0] for row in csv.reader(results[2].out.splitlines())} == {"'+key", *inert, "total"}


def test_labels_are_written_as_they_were_typed(command, write, tmp_path):
    labels = ["007", "9007199254740993", "-5", "007"]
    rows = (f"{label},{i * i},{i % 3}\n" for i, label in enumerate(labels))
    command("pca", write("code,a,b\n" + "".join(rows)), "--label", "Code", "--scores", "scores.csv")
    assert [line.split(",")[0] for line in (tmp_path / "scores.csv").read_text().split()][
        1:
    ] == labels


@pytest.mark.parametrize(
    "arguments",
    [
        ["pca", "data.csv", "--scores", "data.csv"],
        ["pca", "data.csv", "--save", "./link.csv"],
        ["report", "link.csv", "-o", "data.csv"],
        ["transform", "model", "data.csv", "-o", "model"],
    ],
)
def test_an_input_is_never_replaced(command, write, tmp_path, arguments):
    command("pca", write(CLEAN), "--save", "model")
    (tmp_path / "link.csv").symlink_to("data.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "is an input, and will not be replaced" in command.error(*arguments)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_file_behind_standard_input_is_not_replaced(command, write):
    assert "is an input" in command.error("pca", "-", "--scores", "data.csv", stdin=write(CLEAN))


@pytest.mark.usefixtures("small_batches")
def test_a_failure_midway_leaves_the_old_output(command, write, tmp_path):
    command("pca", write(long_file()), "--save", "model")
    old, path = write("old", "scores.csv"), write(long_file(line555="r,1,oops"))
    assert "Line 555" in command.error("transform", "model", path, "-o", old)
    assert old.read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"data.csv", "model", "scores.csv"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("pca", "Give one input"),
        ("pca absent.csv", "absent.csv: No such file"),
        ("pca device=a/data.csv", "device=a/data.csv: No such file"),
        ("pca .", "Is a directory"),
        ("pca data.csv --frobnicate", "No such option"),
        ("pca data.csv --format xml", "'table', 'csv', 'json'"),
        ("pca data.csv -c prise", "Did you mean 'price'?"),
        ("pca data.csv -c town,price", "'town' must hold numbers, but has text, such as 'Ely'"),
        ("pca data.csv -k 9", "--components 9 must be between 0 and 3, for 4 rows and 3 columns"),
        ("pca data.csv -k 1.5", "a share under 1 such as 0.9, kaiser or mle, not '1.5'"),
        ("pivot data.csv --by town --bins price=5", "'price', which is not in --by or --across"),
        ("pca data.csv -k many", "--components takes a count"),
        ("pca data.csv --device warp", "--device 'warp'"),
        ("pca data.csv --encoding klingon", "not a known encoding"),
        ("pca data.csv --scores a.csv --save a.csv", "Two outputs"),
        ("pca data.csv --scores nowhere/a.csv", "a folder that exists"),
        ("pca data.csv --scores a.xlsx", "written as CSV"),
        ("transform data.csv data.csv", "data.csv"),
        ("pivot data.csv --by price --bins price", "KEY=WIDTH"),
        ("select data.csv --method forward", "Pass --target"),
        ("select --example cereals -t name", "'name' has 77 classes"),
        ("select data.csv --size 2", "has no use for --size"),
        ("report data.csv -o a.html -t nothing", "no column 'nothing'"),
    ],
)
def test_a_mistake_gets_a_short_message(command, write, arguments, words):
    write(CLEAN)
    assert words in command.error(*arguments.split())
