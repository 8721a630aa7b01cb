"""What each figure draws, read back from its artists."""

import io
import subprocess
import sys

import numpy as np
import pytest

import semiaxis as sx
from tests.reference import FIGURES, columns, matrix

matplotlib = pytest.importorskip("matplotlib")
Figure = pytest.importorskip("matplotlib.figure").Figure
Text = pytest.importorskip("matplotlib.text").Text

WINE = columns("wine")
GRAPE = WINE.pop("class")
X = matrix("wine")
ODD = r"_$\nope{ & $"
ODD_DATA = {ODD: X[:, 0], "b\x1b": X[:, 1]}

FIGURES_OF_NAMES = {
    "scores": lambda pca, ax: sx.plot.scores(pca, ODD_DATA, labels=[ODD, "b"] * 89, ax=ax),
    "biplot": lambda pca, ax: sx.plot.biplot(pca, ODD_DATA, ax=ax),
    "loadings": lambda pca, ax: sx.plot.loadings(pca, ax=ax),
    "correlations": lambda pca, ax: sx.plot.correlations(ODD_DATA, ax=ax),
    "histograms": lambda pca, ax: sx.plot.histograms(ODD_DATA, ax=ax),
    "one histogram": lambda pca, ax: sx.plot.histograms(ODD_DATA, columns=ODD, ax=ax),
    "boxplots": lambda pca, ax: sx.plot.boxplots(ODD_DATA, ax=ax),
    "principal_axes": lambda pca, ax: sx.plot.principal_axes(ODD_DATA, ax=ax),
    "means": lambda pca, ax: sx.plot.outcome_by_category(ODD_DATA, "b\x1b", ODD, bins=1, ax=ax),
    "shares": lambda pca, ax: sx.plot.outcome_by_category({0: [ODD], 1: [ODD]}, 0, 1, ax=ax),
}


@pytest.fixture
def ax():
    return Figure(layout="constrained").add_subplot()


def texts(ax):
    return [text.get_text() for text in ax.findobj(Text) if text.get_text()]


def render(ax):
    ax.figure.savefig(io.BytesIO(), format="raw")
    return ax


@pytest.mark.parametrize("figure", FIGURES_OF_NAMES)
def test_names_stay_text(ax, figure):
    assert render(FIGURES_OF_NAMES[figure](sx.PCA().fit(ODD_DATA), ax)) is ax
    assert ODD in texts(ax)
    assert not any("\x1b" in text for text in texts(ax))


def test_scree(lib, ax):
    pca = sx.PCA(scale=True).fit(lib.put(X, "float32"))
    sx.plot.scree(pca, ax=ax)
    shares = np.linalg.eigvalsh(np.corrcoef(X.T))[::-1] * 100 / 13
    np.testing.assert_allclose([bar.get_height() for bar in ax.patches], shares, rtol=1e-4)
    np.testing.assert_allclose(ax.lines[0].get_ydata(), shares.cumsum(), rtol=1e-4)


def test_scores_and_their_ellipses(lib, ax):
    data = lib.put(X, "float32")
    pca = sx.PCA(3, scale=True).fit(data)
    sx.plot.scores(pca, data, labels=lib.put(GRAPE, "int32"), components=(2, 0), ax=ax)
    points, dots = lib.get(pca.transform(data))[:, [2, 0]], ax.collections[0]
    for grape, ellipse in enumerate(ax.patches, 1):
        own = (dots.get_facecolors()[:, :3] == ellipse.get_edgecolor()[:3]).all(axis=1)
        members = points[grape == GRAPE]
        np.testing.assert_allclose(np.sort(dots.get_offsets()[own], 0), np.sort(members, 0))
        edge = ellipse.get_patch_transform().transform([[1, 0], [0, 1], [0.6, 0.8]])
        gaps = edge - members.mean(axis=0)
        distances = np.sum(gaps @ np.linalg.inv(np.cov(members.T)) * gaps, axis=1)
        np.testing.assert_allclose(distances, -2 * np.log(0.05), rtol=1e-4)
    assert len(ax.patches) == 3
    assert ax.get_ylabel() == "PC1 (36.2%)"


def test_many_labels_are_pooled_or_scaled(ax):
    pca = sx.PCA(2).fit(X)
    sx.plot.scores(pca, X, labels=[f"wine {i}" for i in range(178)], ax=ax)
    assert "171 others" in texts(ax)
    other = sx.plot.scores(pca, X, labels=np.r_[np.nan, X[1:, 0]], ax=Figure().add_subplot())
    assert other.child_axes[0].get_ylim() == (X[:, 0].min(), X[:, 0].max())


@pytest.mark.parametrize("whiten", [False, True])
def test_biplot_arrows_follow_the_correlations(ax, whiten):
    pca = sx.PCA(2, scale=True, whiten=whiten).fit(WINE)
    render(sx.plot.biplot(pca, WINE, ax=ax))
    dots, arrows = ax.collections
    np.testing.assert_allclose(np.std(dots.get_offsets(), axis=0, ddof=1), 1)
    names = [name.get_text()[:9] for name in ax.texts]
    order = [[name[:9] for name in WINE].index(name) for name in names]
    ratio = np.c_[arrows.U, arrows.V] / np.corrcoef(X.T, pca.transform(WINE).T)[order, 13:]
    np.testing.assert_allclose(ratio, ratio[0, 0])
    boxes = [Text.get_window_extent(name).padded(-1) for name in ax.texts]
    assert all(box.count_overlaps(boxes) == 1 and ax.bbox.containsx(box.x0) for box in boxes)


def test_many_rows_become_one_image_that_shows_a_lone_outlier(ax, rng):
    points = np.r_[rng.normal(size=(200_000, 2)), [[40, 40]]]
    render(sx.plot.principal_axes(points, ax=ax))
    opacity = ax.images[0].get_array()[..., 3]
    assert not ax.collections
    assert opacity[-1, -1] > 0.3
    assert np.count_nonzero(opacity[110:, 110:]) == 1
    assert min(ax.get_xlim()[1], ax.get_ylim()[1]) > 40


def test_principal_axes_of_the_heads(lib, ax):
    heads = lib.put(np.r_[matrix("heads"), [[np.nan, 1]]], "float32")
    sx.plot.principal_axes(heads, ax=ax)
    sizes = [[ellipse.width / 2, ellipse.height / 2] for ellipse in ax.patches]
    expected = FIGURES["heads_pca"]["semi_axes"]["value"]
    np.testing.assert_allclose(np.divide(sizes, [[1], [2], [3]]), [expected] * 3, atol=0.005)
    assert {"2 SD (86% if normal)", "Incomplete rows left out: 1"} <= set(texts(ax))


def test_heat_maps(lib, ax):
    data = {name: lib.put(cells, "float32") for name, cells in WINE.items()}
    sx.plot.correlations(data | {"kind": ["a"] * 178}, ax=ax)
    np.testing.assert_allclose(ax.images[0].get_array(), np.corrcoef(X.T), atol=1e-5)
    assert "'kind'" in ax.get_title("right")
    pca = sx.PCA().fit(data)
    other = sx.plot.loadings(pca, n_components=4, ax=Figure().add_subplot())
    np.testing.assert_allclose(other.images[0].get_array(), lib.get(pca.components_)[:4].T)


def test_histogram_counts(lib, width, rng, small_blocks, ax):
    values = np.r_[rng.normal(size=3000), np.nan, np.inf, -np.inf].astype(width)
    sx.plot.histograms(lib.put(values), bins=10, ax=ax)
    counts, edges = np.histogram(values[:3000].astype(float), 10)
    np.testing.assert_array_equal(ax.patches[0].get_data().values, counts)
    np.testing.assert_allclose(ax.patches[0].get_data().edges, edges)


def test_whole_numbers_get_a_bar_each(ax):
    counts, edges, _ = sx.plot.histograms([3, 1, 3, 4], ax=ax).patches[0].get_data()
    assert (counts.tolist(), edges.tolist()) == ([1, 0, 2, 1], [0.5, 1.5, 2.5, 3.5, 4.5])


def test_the_ends_of_a_narrow_histogram_are_told_apart(ax):
    sx.plot.histograms({"a": [51.501, 51.54], "b": [2019, 2024], "c": [100.1, 100.4]}, ax=ax)
    assert {"51.5", "51.54", "2019", "2024", "100.1", "100.4"} <= set(texts(ax))


def test_boxes_equal_matplotlibs(lib, small_blocks, ax):
    data = X[:, :3].astype("float32")
    sx.plot.boxplots(lib.put(data), scale=False, ax=ax)
    (whiskers, boxes, medians), (dots, rows) = ax.collections, ax.lines[0].get_data()
    for j, box in enumerate(matplotlib.cbook.boxplot_stats(data.astype(float))):
        found = [*whiskers.get_segments()[j][:, 0], *boxes.get_paths()[j].vertices[:2, 0]]
        expected = [box[name] for name in ("whislo", "whishi", "q1", "q3", "med")]
        np.testing.assert_allclose([*found, medians.get_segments()[j][0, 0]], expected, rtol=1e-6)
        np.testing.assert_allclose(dots[rows == j], np.unique(box["fliers"]), atol=0.007)


def test_columns_of_unlike_size_are_scaled(ax):
    assert "Standard deviations" in sx.plot.boxplots(WINE, ax=ax).get_xlabel()


@pytest.mark.parametrize("figure", ["histograms", "boxplots", "correlations"])
def test_constant_and_empty_columns(ax, figure):
    data = {"same": [0.1] * 4, "none": [np.nan] * 4, "x": [1, 2, 3, 9], "text": list("abcd")}
    shown = texts(render(getattr(sx.plot, figure)(data, ax=ax)))
    assert {"same", "none", "x", "Not numeric: 'text'"} <= set(shown)


def test_constant_rows_have_scores(ax):
    data = np.ones((5, 2))
    pca = sx.PCA().fit(data)
    for draw in (sx.plot.scores, sx.plot.biplot):
        assert not render(draw(pca, data, ax=ax)).collections[0].get_offsets().any()


@pytest.mark.parametrize("figure", ["boxplots", "correlations", "loadings"])
def test_names_of_200_columns_do_not_overlap(ax, rng, figure):
    data = dict(zip(map("variable {}".format, range(200)), rng.random((200, 30)), strict=True))
    render(getattr(sx.plot, figure)(sx.PCA().fit(data) if figure == "loadings" else data, ax=ax))
    boxes = [name.get_window_extent().padded(-0.5) for name in ax.get_yticklabels()]
    assert len(boxes) > 20
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_histograms_that_do_not_fit_are_counted(ax, rng):
    sx.plot.histograms(rng.random((30, 200)), ax=ax)
    assert ax.get_title("right") == f"The first {len(ax.collections[0].get_paths())} of 200 columns"


def test_outcome_by_category(lib, ax):
    boston = {name: lib.put(columns("boston")[name], "float32") for name in ("MEDV", "CHAS")}
    sx.plot.outcome_by_category(boston, "MEDV", "CHAS", sort=True, ax=ax)
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], [28.44, 22.09], atol=0.005)
    assert [name.get_text() for name in ax.get_yticklabels()] == ["1  (n = 35)", "0  (n = 471)"]


def test_class_outcome_is_stacked(ax):
    sx.plot.outcome_by_category({"y": list("abbbb"), "k": list("ppppq")}, "y", "k", ax=ax)
    spans = [(bar.get_x(), bar.get_width()) for bar in ax.patches]
    assert spans == [(0, 25), (0, 0), (25, 75), (0, 100)]


def test_subset_scores(ax):
    selector = sx.SubsetSelector().fit(X[:, 1:], X[:, 0])
    line, ring = render(sx.plot.subset_scores(selector, ax=ax)).lines
    assert dict(line.get_xydata().tolist()) == selector.scores_
    assert ring.get_xydata().tolist() == [[selector.size_, min(selector.scores_.values())]]


def test_new_figure_without_axes():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    ax = sx.plot.histograms(WINE)
    assert ax.figure is pyplot.gcf()
    assert set(texts(ax)) >= {"alcohol", "proline"}
    pyplot.close(ax.figure)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda ax: sx.plot.scores(sx.PCA(1).fit(X), X, ax=ax), "two of the model's 1"),
        (lambda ax: sx.plot.scores(sx.PCA().fit(X), X, labels=[1], ax=ax), "labels has 1 rows"),
        (lambda ax: sx.plot.scores(sx.PCA().fit(X), X, coverage=95, ax=ax), "coverage"),
        (lambda ax: sx.plot.scree(sx.PCA(), ax=ax), "not fitted"),
        (lambda ax: sx.plot.scree(sx.PCA().fit(X), ax=[ax]), "one Matplotlib Axes"),
        (lambda ax: sx.plot.principal_axes(X, ax=ax), "two variables, not 13"),
        (lambda ax: sx.plot.principal_axes([[1, np.nan], [2, 3]], ax=ax), "both variables, not 1"),
        (lambda ax: sx.plot.biplot(sx.PCA().fit(X), X, n_arrows=0, ax=ax), "n_arrows=0"),
        (lambda ax: sx.plot.histograms(X, bins=0, ax=ax), "bins must be"),
        (lambda ax: sx.plot.boxplots(iter([X]), ax=ax), "only once"),
        (lambda ax: sx.plot.outcome_by_category(WINE, "nope", "ash", ax=ax), "no column 'nope'"),
    ],
)
def test_bad_input(ax, draw, message):
    with pytest.raises((ValueError, TypeError), match=message):
        draw(ax)


def test_missing_matplotlib_names_the_extra():
    code = "import sys; sys.modules['matplotlib'] = None; import semiaxis; semiaxis.plot"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "Install the `plot` extra" in result.stderr
