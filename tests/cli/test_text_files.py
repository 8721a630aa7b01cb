"""Text files as people save them give the clean file's numbers, or a message with the cause."""

import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semiaxis._cli.options import Input
from semiaxis._cli.reading.files import open_dataset

CLEAN = """\
town,price,share,visits
Ely,1234.5,12.5,1200
Rye,-20.25,7,15000
Wem,3100.75,,310
Hay,45.1,8.5,1042000
Looe,12000,41.75,2500
"""
NUMBERS = {
    "price": [1234.5, -20.25, 3100.75, 45.1, 12000],
    "share": [12.5, 7, None, 8.5, 41.75],
    "visits": [1200, 15000, 310, 1042000, 2500],
}
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def edit(text, changes):
    return re.sub("|".join(map(re.escape, changes)), lambda found: changes[found[0]], text)


SAME = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CRCRLF": CLEAN.replace("\n", "\r\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands points": edit(GERMAN, {"15000": "15.000", "1200\n": "1.200\n", "1234": "1.234"}),
    "thousands spaces": edit(GERMAN, {"15000": "15\u202f000", "1042000": "1 042\xa0000"}),
    "thousands commas": edit(CLEAN, {"15000": '"15,000"', "1234.5": '"1,234.50"'}),
    "Indian and Swiss groups": edit(CLEAN, {"1042000": '"10,42,000"', "1234.5": "1'234.5"}),
    "currency": edit(CLEAN, {"1234.5": '" $1,234.50 "', "-20.25": "($20.25)", "45.1": "$ 45.1"}),
    "currency after": edit(GERMAN, {"1234,5": "1.234,50 €", "-20,25": "-20,25\xa0€"}),
    "percent": edit(CLEAN, {"12.5": "12.5%", ",7,": ",7 %,", "8.5": "8.5%", "41.75": "41.75%"}),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "trailing minus": CLEAN.replace("-20.25", "20.25-"),
    "exponent": CLEAN.replace("15000", "1.5E+04"),
    "title": "Towns, 2024\n\n" + CLEAN,
    "padded title": "Towns,,,\n,,,\n" + CLEAN,
    "export details": "Exported,2024-01-05\nRows,5\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "group headings": "place,money,money,people\n" + CLEAN,
    "units that are all dashes": f"{HEADER}\n,-,-,-\n{BODY}",
    "units": f"{HEADER}\n,$,%,-\n{BODY}",
    "blank rows": CLEAN.replace("\nRye", "\n\n   \n,,,\n , , ,\nRye") + ",,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "trailing separator in header": f"{HEADER},\n{BODY}",
    "spaces": CLEAN.replace(",", " , "),
    "quotes": re.sub("[^,\n]+", r'"\g<0>"', CLEAN),
    "quotes and spaces": re.sub("[^,\n]+", r' "\g<0>" ', CLEAN),
    "a lone quote": CLEAN.replace("Ely", 'Ely 5"'),
    "a cell of two lines": CLEAN.replace("Ely", '"Ely,\nCambs"'),
    "the start of a zlib stream": CLEAN.replace("Ely", "x^2"),
    "total": CLEAN + "Total,16360.1,69.75,1061010\n",
    "total with no label": CLEAN + ",16360.1,69.75,1061010\n",
    "total in another language": CLEAN + "合計,16360.1,69.75,1061010\n",
    "total, average, source": CLEAN + "TOTAL:,1,2,3\nAverage,1,2,3\n\nSource: a survey\n",
    "median and maximum": CLEAN + "Median,1234.5,10.5,2500\nMax,12000,41.75,1042000\n",
    "median alone": CLEAN + "Median,1234.5,10.5,2500\n",
    "maximum alone": CLEAN + "Max,12000,41.75,1042000\n",
    "minimum alone": CLEAN + "Min:,-20.25,7,310\n",
    "count alone": CLEAN + "Count,5,4,5\n",
    "count called N": CLEAN + "N,5,4,5\n",
    "mean and count": CLEAN + "Mean,3272,17.4,212202\nn,5,4,5\n",
    "minimum and maximum": CLEAN + "Min,-20.25,7,310\nMax,12000,41.75,1042000\n",
    "one total of all": CLEAN + "All towns,,,1061010\n",
    "average in a title": CLEAN + "Average Price,3272,,\n",
    "deviation alone": CLEAN + "SD,5040.1,16.4,463910\n",
    "deviation of a population": CLEAN + "SD,,14.2,\n",
    "total in a phrase": CLEAN + "Total visits,,,1061010\n",
    "total with a mean in it": CLEAN + "All towns,16360.1,17.4,1061010\n",
    "rounded average in a phrase": CLEAN + "Overall average,,17,\n",
    "average and a bare remark": CLEAN + "Average,3272.02,17.44,212202\nConfidential\n",
    "average": CLEAN + "Average,3272.02,17.44,212202\n",
    **{
        f"missing as {mark}": CLEAN.replace(",,", f",{mark},")
        for mark in ("NA", "n/a", "NaN", "null", "-", "?", ".", "#N/A", " ")
    },
}


def load(path, **options):
    with open_dataset(Input(path, **options)) as data:
        return data.load(data.variables()).to_dict(as_series=False)


def long_file(n=600, separator=",", **lines):
    """Rows of a label and two whole numbers, with some lines replaced."""
    rows = [["name", "a", "b"], *([f"r{i}", str(i * 7 % 13), str(i * i % 17)] for i in range(n))]
    text = [lines.get(f"line{i}", separator.join(row)) for i, row in enumerate(rows, 1)]
    return "\n".join(text) + "\n"


@pytest.mark.parametrize("form", SAME)
def test_each_form_gives_the_clean_numbers(write, form):
    assert load(write(SAME[form])) == NUMBERS


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ("title", "Took line 3 as the header"),
        ("units", "Left out line 2: it holds units"),
        ("total with no label", "Left out line 7 (totals under the table; --as-is keeps it)"),
        ("total, average, source", "Left out line 10 (a remark"),
        ("percent", "Read share as written, without the %"),
        ("decimal commas", "Read the comma as the decimal mark"),
    ],
)
def test_what_was_assumed_is_said(command, write, form, words):
    assert words in command("describe", write(SAME[form])).err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace("45.1", "#DIV/0!"), "Line 5, column 'price': '#DIV/0!' is not a number"),
        (CLEAN.replace("45.1", "about 45"), "Line 5, column 'price': 'about 45'"),
        (CLEAN.replace("45.1", "10²"), "'10²' is not a number"),
        (CLEAN.replace("45.1", "4$5"), "'4$5' is not a number"),
        (CLEAN.replace("1234.5,12.5,1200", "#REF!,#REF!,#REF!"), "Line 2, column 'price': '#REF!'"),
        (CLEAN.replace("\n", "\n\n").replace("45.1", "x"), "Line 9, column 'price'"),
        (CLEAN.replace("45.1", "inf"), "Line 5, column 'price': 'inf'"),
        (CLEAN.replace("45.1", "1e999"), "Line 5, column 'price'"),
        (CLEAN.replace("45.1", '"45,1"'), "'45,1' does not fit the decimal point"),
        (GERMAN.replace("45,1", "45.1"), "'45.1' does not fit the decimal comma"),
        (CLEAN.replace("15000", '"1,50,00"'), "'1,50,00' is not a number"),
        (CLEAN.replace("15000", "15,000"), "Line 3 has 5 cells, but the header has 4"),
        (SAME["trailing separators"].replace("15000", "15,000"), "Line 3 has 6 cells"),
        (CLEAN.replace("-20.25,", ""), "Line 3 has 3 cells, but the header has 4"),
        (CLEAN[:-12], "Line 6 has 2 cells"),
        (CLEAN.replace("Rye", '"Rye'), "Line 3 has a quote that does not close"),
        (CLEAN.replace("12.5", "12.5%"), "Line 3, column 'share': '7' is not in %"),
        (edit(CLEAN, {"45.1": "$45.1", "12000": "€12000"}), "'€12000' is not in $"),
        (CLEAN.replace("Wem", "Subtotal"), "Line 4 is called 'Subtotal'"),
        (CLEAN.replace("Wem", "Rye Total"), "Line 4 is called 'Rye Total'"),
        (CLEAN.replace("Wem", "Rye Average"), "Line 4 is called 'Rye Average'"),
        (SAME["average"] + "SEM,2254,8.2,207466\n", "Line 7 is called 'Average'"),
        ("k,j,a\nx,N,1\ny,,5\n,Total N,6\nz,S,2\n", "Line 4 is called 'Total N'"),
        ("id,k,a\n1,N,1\n2,N,5\nSubtotal,,6\n3,S,2\n", "Line 4 is called 'Subtotal'"),
        (SAME["a cell of two lines"].replace("45.1", "x"), "Line 6, column 'price'"),
        (SAME["blank rows"].replace("45.1", "x"), "Line 9, column 'price'"),
        ("k,Sales,Sales,Cost\n,2019,2020,2019\nA,5,7,3\nB,1,9,3\n", "Line 2 has years"),
        (CLEAN.replace("45.1", "a task=3"), "'a task=3' is not a number"),
        (BODY, "Line 1 has numbers where the column names should be. Pass --header 1"),
        (BODY.replace("1234.5", "<5"), "Line 1 has numbers where the column names should be"),
        (BODY.replace("1234.5", "trace"), "Line 1 has numbers where the column names should be"),
        ("Ely,<5\nRye,7\nWem,9\n", "Line 1 has numbers where the column names should be"),
        (CLEAN.replace("1234.5,12.5,1200", "<5,<5,<5"), "Line 2, column 'price': '<5'"),
        (CLEAN + "Average,3272,17.4,212202\n" + BODY * 3, "Line 7 is called 'Average'"),
        (f"{HEADER}\n" + f"{BODY}Mean,3272,,\n" * 3, "Line 7 is called 'Mean'"),
        ("k,j,a\nx,N,1\nx,S,5\nx,Total,6\n" + "y,N,2\n" * 20, "Line 4 is called 'Total'"),
        ('a,b\n3,"1,234"\n5,"2,500"\n', "'1,234' could be 1234 or 1.234. Name the decimal mark"),
        ("a;b\n3;1.234\n5;2.500\n", "'1.234' could be 1.234 or 1234. Name the decimal mark"),
        (
            GERMAN.replace("15000", "15,000"),
            "Line 3, column 'visits': '15,000' could be 15000 or 15",
        ),
        ("name\nEly\nRye\n", "no columns of numbers to use. It has name (text)"),
        (HEADER, "no rows of data"),
        ("\n\n", "is empty"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(command, write, text, words):
    assert words in command.error("describe", write(text))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a;b\n3;1,234\n5;2,500\n", {"decimal": "point"}, {"a": [3, 5], "b": [1234, 2500]}),
        ("a;b\n3;1,234\n5;2,500\n", {"decimal": "comma"}, {"a": [3, 5], "b": [1.234, 2.5]}),
        ("a,b\n3,1.234\n5,2.500\n", {}, {"a": [3, 5], "b": [1.234, 2.5]}),
        ("3,4\n5,7\n", {"header": 0}, {"x1": [3, 5], "x2": [4, 7]}),
        ("400,410\n5,7\n", {"header": 1}, {"400": [5], "410": [7]}),
        ("land,2019,2020\nA,5,7\nB,1,9\n", {}, {"2019": [5, 1], "2020": [7, 9]}),
        ("a b\n3  4\n5 7\n", {"separator": "space"}, {"a": [3, 5], "b": [4, 7]}),
        ("a\n1,5\n2,25\n", {"separator": ";"}, {"a": [1.5, 2.25]}),
        ("a,b\n-999,x\n5,7\n", {"na": ["-999", "X"]}, {"a": [None, 5], "b": [None, 7]}),
        ("a;b\n-99,9;1,5\n2,5;7\n", {"na": ["-99,9"]}, {"a": [None, 2.5], "b": [1.5, 7]}),
        ("a,b\n1950,1990\n1961,2003\n", {}, {"a": [1950, 1961], "b": [1990, 2003]}),
        (
            ",In,,Out,\nk,a,b,a,b\nA,5,7,3,2\nB,1,9,4,8\n",
            {},
            {"a": [5, 1], "b": [7, 9], "a_2": [3, 4], "b_2": [2, 8]},
        ),
        ("NO,date\n3,45000\n3,45007\n", {}, {"NO": [3, 3]}),
        ("a;b\n0,5;1,250\n1;0\n2;3,000\n", {}, {"a": [0.5, 1, 2], "b": [1.25, 0, 3]}),
        ("a,a\n3,4\n5,7\n", {}, {"a": [3, 5], "a_2": [4, 7]}),
        ("^a.*$,*\n3,4\n5,7\n", {}, {"^a.*$_": [3, 5], "*_": [4, 7]}),
        ("a,b\n3,4\n5,9\n1,1\nTotal,14\n", {}, {"a": [3, 5, 1], "b": [4, 9, 1]}),
        ("k,b\nGood,4\nPoor,9\nGood,1\nAverage,14.5\n", {}, {"b": [4, 9, 1, 14.5]}),
        ("k,a,b\nAl,4,2\nBo,9,5\nMax,9,3\n", {}, {"a": [4, 9, 9], "b": [2, 5, 3]}),
        ("k,b\nAverage,4\nGood,6\nPoor,2\nAverage,4\n", {}, {"b": [4, 6, 2, 4]}),
        ("d,k,b\nMay,x,4\nMay,y,9\nMay,Total,13\n", {}, {"b": [4, 9]}),
        ("a,b\n1,1\n0,0\n0,0\n1,1\n", {}, {"a": [1, 0, 0, 1], "b": [1, 0, 0, 1]}),
        ("k,b\nGood,0\nFair,0\nAverage,0\nPoor,1\n", {}, {"b": [0, 0, 0, 1]}),
        ("k,b\nMin,4\nMax,9\nMin,1\nMax,7\n", {}, {"b": [4, 9, 1, 7]}),
        ("k,b\nAl,4\nBo,9\nMin,6\nMax,1\n", {}, {"b": [4, 9, 6, 1]}),
        ("k,b\nE,4\nS,9\nW,6\nN,1\n", {}, {"b": [4, 9, 6, 1]}),
        ("k,j,b\nAl,Y,4\nBo,N,9\nN,,2\n", {}, {"b": [4, 9]}),
        ("k,b\nUp,2009\nBig,1988\nMean Girls,2004\n", {}, {"b": [2009, 1988, 2004]}),
        ("k,b\nUp,5\nBig,2\nJaws,4\nMean Girls,4\n", {}, {"b": [5, 2, 4, 4]}),
        ("k,b\nTrix,0\nKix,1\nAll Bran,1\n", {}, {"b": [0, 1, 1]}),
        ("k,2019,all\nA,5,7\nB,1,9\n", {}, {"2019": [5, 1], "all": [7, 9]}),
        ("0,1,y\n4,5,7\n3,1,9\n", {}, {"0": [4, 3], "1": [5, 1], "y": [7, 9]}),
        ("k,<5,>=5\nA,5,7\nB,1,9\n", {}, {"<5": [5, 1], ">=5": [7, 9]}),
        ("k,b\nN,4\nY,9\nN,2\nMedian,4\n", {}, {"b": [4, 9, 2]}),
        ("k,b\nCrest,4\nColgate Total,9\nMax,1\n", {}, {"b": [4, 9, 1]}),
        ("id,b\n1,4\n2,9\n3,1\n6,14\n", {"as_is": True}, {"id": [1, 2, 3, 6], "b": [4, 9, 1, 14]}),
    ],
)
def test_options_and_small_cases(write, text, options, expected):
    assert load(write(text), **options) == expected


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("", [0, 1, 4, 7, 8, 9]),
        ("n", [1, 2, 3, 4, 5, 6]),
        ("n", [4, 2, 6, 1, 5, 3]),
        ("Zip code", ["02134", 90210, 90210, 10001, 60601, 73301]),
        ("Patient ID", [81, 15, 15, 7, 60, 33]),
    ],
)
def test_row_numbers_are_left_out_with_a_word(command, write, name, cells):
    path = write(f"{name},a\n" + "".join(f"{cell},{i * i}.5\n" for i, cell in enumerate(cells)))
    result = command.json("describe", path)
    assert list(result.table()) == ["a"]
    assert f"Left out {name or 'x1'} (row numbers or identifiers)" in result.err
    assert list(command.json("describe", path, "-c", name or "x1").table()) == [name or "x1"]


def test_a_total_is_known_by_columns_that_are_not_in_use(command, write):
    path = write(SAME["total with no label"])
    assert command.json("pivot", path, "--by", "town").table()["total"] == {"count": 5}
    assert load(path, columns=["share"]) == {"share": NUMBERS["share"]}


def test_a_named_mark_is_missing_among_text_too(command, write):
    path = write("k,a\nx,1\nUnknown,5\n,2\nNA,7\n")
    counts = command.json("pivot", path, "--by", "k", "--na", "unknown").table()
    assert {k: row["count"] for k, row in counts.items()} == {
        "NA": 1,
        "x": 1,
        "(missing)": 2,
        "total": 4,
    }


def test_long_codes_are_not_merged(command, write):
    path = write("k,a\n12345678901234567,1\n12345678901234568,5\n")
    assert "--categories" in command.error("pivot", path, "--by", "k")
    assert command.json("pivot", path, "--by", "k", "--categories", "k").cells().tolist() == [
        [1],
        [1],
        [2],
    ]


def test_two_spellings_of_a_key_are_merged_with_a_word(command, write):
    path = write("k,a\n1.1,1\n1.2,5\n1.10,7\n")
    assert "Read '1.1' and '1.10' in k as one" in command("pivot", path, "--by", "k").err
    assert " as one" not in command("pivot", path, "--by", "a").err
    apart = command.json("pivot", path, "--by", "k", "--categories", "k", "-c", "a")
    assert apart.cells(rows=["1.1", "1.10"]).tolist() == [[1], [7]]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(command, write, encoding):
    path = write(CLEAN.replace("price", "größe").encode(encoding))
    assert "--encoding" in command.error("describe", path)
    assert "größe" in command.json("describe", path, "--encoding", encoding).table()


@pytest.mark.usefixtures("small_batches")
class TestFarDown:
    @pytest.mark.parametrize(
        ("line", "words"),
        [
            ("r,3,oops", "Line 555, column 'b': 'oops' is not a number"),
            ("r,3,-inf", "Line 555, column 'b': '-inf'"),
            ('r,"1,234",3', "Line 555, column 'a': '1,234' could be"),
            ("r,3", "Line 555 has 2 cells"),
            ("r,3,4,5", "Line 555 has 4 cells"),
        ],
    )
    def test_a_fault_has_its_line(self, command, write, line, words):
        assert words in command.error("pca", write(long_file(line555=line)))

    def test_lines_are_counted_through_cells_of_many_lines(self, command, write):
        tall = {f"line{i}": '"x,\n""y""\nz",1,2' for i in range(100, 400)}
        assert "Line 1,155," in command.error("pca", write(long_file(**tall, line555="r,3,oops")))

    def test_lines_are_counted_through_blank_ones(self, command, write):
        text = long_file(line555="r,3,oops").replace("\n", "\n\n\n")
        assert "Line 1,663," in command.error("pca", write(text))

    def test_a_late_thousands_point_is_not_a_decimal_point(self, command, write):
        assert "--decimal" in command.error("pca", write(long_file(600, ";", line555="r;1.234;3")))
        path = write(long_file(600, ";", line2="r;0,5;3", line555="r;1.234;3"))
        assert load(path)["a"][553] == 1234

    def test_a_late_byte_of_another_encoding(self, command, write):
        text = long_file(20_000, line19000="é,1,2").encode("cp1252")
        assert "--encoding" in command.error("pca", write(text))

    def test_a_column_that_starts_late_is_used(self, write):
        gaps = {f"line{i}": "r,1,NA" for i in range(2, 500)}
        assert load(write(long_file(**gaps)))["b"][497:500] == [None, 498**2 % 17, 499**2 % 17]

    def test_a_total_of_all_batches_is_found(self, write):
        clean = load(write(long_file()))
        assert load(write(f"{long_file()},{sum(clean['a'])},{sum(clean['b'])}\n")) == clean

    @pytest.mark.parametrize(("label", "statistic"), [("Max", max), ("SD", np.std), ("Count", len)])
    def test_a_statistic_of_all_batches_is_found(self, write, label, statistic):
        text = long_file(line2="r,500,900")
        a, b = (clean := load(write(text))).values()
        assert load(write(f"{text}{label},{statistic(a):.2f},{statistic(b):.2f}\n")) == clean
        assert len(load(write(f"{text}{label},12,16\n"))["a"]) == 601

    def test_a_footer_is_found_wherever_a_batch_ends(self, write):
        for n in range(212, 236):
            a, b = (clean := load(write(long_file(n)))).values()
            rows = [f"{x.__name__},{x(a):.3f},{x(b):.3f}\n" for x in (np.mean, np.std, min, max)]
            assert load(write(long_file(n) + "".join(rows))) == clean

    def test_an_average_in_the_middle_is_refused_only_if_true(self, command, write):
        a, b = (np.mean(column[:398]) for column in load(write(long_file())).values())
        path = write(long_file(900, line400=f"Average,{a:.2f},{b:.2f}"))
        assert "Line 400 is called 'Average'" in command.error("describe", path)
        assert load(write(long_file(900, line400="Average,1,15")))["b"][398] == 15

    def test_a_clean_file_goes_through_the_typed_parser_once(self, command, write, monkeypatch):
        read_csv, parsed = pl.read_csv, {pl.Float64: 0, pl.String: 0}

        def counted(text, **options):
            parsed[options["schema"]["a"]] += len(text)
            return read_csv(text, **options)

        monkeypatch.setattr(pl, "read_csv", counted)
        command("pca", write(text := long_file(2000)))
        assert parsed[pl.Float64] == len(text) - len("name,a,b\n")
        assert parsed[pl.String] < 300


@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=8),
    st.sampled_from([(",", "."), (".", ","), (" ", ","), ("'", "."), ("", ",")]),
    st.sampled_from(["{}", "${}", "{} €", " {} ", "{}%"]),
)
def test_any_amount_in_any_style_is_read_back(write, cents, marks, style):
    amounts = np.array(cents) / 100
    cells = (
        style.format(f"{x:,.2f}".translate(str.maketrans({",": marks[0], ".": marks[1]})))
        for x in amounts
    )
    path = write("kind;amount\n" + "".join(f"k;{cell}\n" for cell in cells))
    assert load(path, as_is=True) == {"amount": amounts.tolist()}
