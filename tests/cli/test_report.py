"""The report, as text and as Chromium shows it."""

import html
import os
import re
import shutil
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from tests import reference
from tests.cli.test_commands import ODD_NAMES

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    if path is None or find_spec("playwright") is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("needs chromium on PATH, and the Python package playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def report(command, tmp_path):
    def write(*arguments):
        command("report", *arguments, "-o", "report.html")
        return tmp_path / "report.html"

    return write


def findings(path):
    pattern = r'</span>(.*?)</h2>\s*<p class="finding">(.*?)</p>'
    return {title: html.unescape(text) for title, text in re.findall(pattern, path.read_text())}


def visit(browser, path, width):
    """Open the page, and check that it is whole, quiet, offline and no wider than the window."""
    page, complaints, requests = browser.new_page(viewport={"width": width, "height": 800}), [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return page


def test_the_cereal_report_in_a_browser(browser, report):
    path = report("--example", "cereals", "--target", "rating")
    for width in (1280, 360):
        page = visit(browser, path, width)
        assert page.locator("section").count() == 7
        assert page.locator("img").count() == 9
        assert "1993 ASA" in page.inner_text("header")
        assert "Not computed" not in page.inner_text("main")


def test_odd_names_stay_text_in_a_browser(browser, report, rng):
    names = [*ODD_NAMES, "$a^$ {{ 7*7 }}", '"><img src=absent.png>', "雷" * 60]
    frame = pd.DataFrame(rng.standard_normal((40, len(names))), columns=names)
    frame.iloc[0] = 9
    frame["<b>kind</b>"] = names * 5
    frame.index = pd.Index([f"<i>{i}</i>" for i in range(40)], name="label")
    frame.to_csv("<u>.csv")
    page = visit(browser, report("<u>.csv", "--target", names[0]), 360)
    assert page.locator("script, b, i, u, img:not([src^='data:'])").count() == 0
    text = page.inner_text("body")
    for name in (*names[:2], *names[3:], r"\x1b[31mred", "<b>kind</b>", "<i>0</i>", "<u>.csv"):
        assert name in text
    assert "Not computed" not in text


def test_the_sentences_are_about_this_data(report):
    wine = pd.read_csv(reference.FOLDER / "wine.csv")
    said = findings(report(reference.FOLDER / "wine.csv", "--target", "class"))
    X = wine.drop(columns="class")
    r = wine.corr().where(np.triu(np.ones((14, 14), bool), 1)).stack().dropna()
    first, second = r.abs().idxmax()
    shares = np.cumsum(np.linalg.eigvalsh(X.corr())[::-1]) / 13
    assert (
        f"proline has the largest variance: {X.proline.var() / wine.var().sum():.1%}"
        in said["Summary"]
    )
    assert (
        f"long tail to the right in {' and '.join(X.columns[X.skew() > 1])} ("
        in said["Distributions"]
    )
    assert f"{first} and {second} (r = {r[first, second]:.2f})" in said["Correlations"]
    assert (
        f"1 component in their own units, and {np.argmax(shares >= 0.9) + 1} " in said["Components"]
    )
    assert "classification tree" in said["Selected variables"]


def test_planted_groups_and_an_outlier_are_found(report, rng):
    base = rng.standard_normal(200)
    frame = pd.DataFrame({name: base + 0.2 * rng.standard_normal(200) for name in "abc"})
    frame.loc[17, "c"] += 8
    frame["town"] = ["Ely", "Rye", "Wem", "Hay"] * 50
    frame["price"] = np.repeat(rng.standard_normal(100), 2) + 9 * frame.town.isin(["Wem", "Hay"])
    frame.rename(index="shop {}".format).to_csv("data.csv")
    path = report("data.csv", "--target", "price")
    assert "merged into 2 groups: Ely and Rye; Hay and Wem." in path.read_text()
    assert "The furthest is shop 17, which stands out most in c." in findings(path)["Outliers"]
    assert "keeps 1 of 4 columns to predict price: town." in findings(path)["Selected variables"]


def test_a_section_that_does_not_suit_the_data_says_why(report, write):
    said = findings(report(write("kind,a\nx,1\nx,5\ny,2\ny,9\n")))
    assert "Not computed. This needs two numeric columns" in said["Components"]
    assert "categories by kind" in said["Categories"]


def test_too_many_columns_are_refused(command, rng):
    np.save("data.npy", rng.standard_normal((9, 201)))
    assert "the limit is 200" in command.error("report", "data.npy", "-o", "report.html")
