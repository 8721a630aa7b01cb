"""Dummy columns against pandas, on every backend and kind of frame."""

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import semiaxis as sx
from semiaxis._backend import HOST
from tests.frames_of_levels import KINDS, as_kind
from tests.reference import columns

HOMES = {"size": [1.5, 2.5, 3.5, 4.5], "fuel": ["oil", "gas", None, "oil"], "zone": [7, 7, 2, 9]}


@pytest.mark.parametrize("kind", KINDS)
def test_frames_agree_with_pandas(kind, small_blocks):
    pd = pytest.importorskip("pandas")
    cereals = {name: columns("cereals")[name] for name in ("mfr", "potass", "shelf", "type")}
    cereals["shelf"] = cereals["shelf"].astype(int)
    expected = pd.get_dummies(
        pd.DataFrame(cereals), columns=["mfr", "shelf", "type"], drop_first=True
    )
    encoder = sx.DummyEncoder(columns="shelf")
    found = encoder.fit_transform(as_kind(cereals, kind))
    names = encoder.get_feature_names_out().tolist()
    assert sorted(names) == sorted(expected.columns)
    np.testing.assert_array_equal(found, expected[names].to_numpy(float))
    for column, positions in encoder.feature_groups_.items():
        assert [names[j] for j in positions] == [n for n in names if n.startswith(column)]
    assert list(encoder.feature_groups_) == ["mfr", "shelf", "type"]


def test_matrix_stays_on_its_device(lib, width, rng, small_blocks):
    X = np.column_stack([rng.choice([0.1, 4, 9], 2500), rng.random(2500)]).astype(width)
    encoder = sx.DummyEncoder(columns=[0]).fit(lib.put(X))
    found = lib.get(encoder.transform(lib.put(X)))
    assert found.dtype == width
    np.testing.assert_array_equal(found, np.column_stack([X[:, :1] == [4, 9], X[:, 1]]))
    assert encoder.get_feature_names_out().tolist() == ["x0_4", "x0_9", "x1"]
    assert encoder.transform([[0.1, 5], [9, 6]]).tolist() == [[0, 0, 5], [0, 1, 6]]
    assert lib.get(encoder.transform(lib.put(X[:0]))).shape == (0, 3)


def test_mapping_with_text_follows_its_device_columns(lib, width):
    homes = HOMES | {"size": lib.put(HOMES["size"], width), "zone": lib.put(HOMES["zone"])}
    encoder = sx.DummyEncoder(columns=["zone"])
    found = lib.get(encoder.fit_transform(homes))
    names = ["size", "fuel_oil", "fuel_(missing)", "zone_7", "zone_9"]
    assert encoder.get_feature_names_out().tolist() == names
    assert found[:, 1:].tolist() == [[1, 0, 1, 0], [0, 0, 1, 0], [0, 1, 0, 0], [1, 0, 0, 1]]


@pytest.mark.parametrize(
    ("baseline", "expected"),
    [
        (None, ["gas", 2]),
        ("last", ["oil", 9]),
        ("most_frequent", ["oil", 7]),
        ({"zone": 7.0}, ["gas", 7]),
        ({"fuel": None}, [None, 2]),
    ],
)
def test_baseline_is_the_level_without_a_column(baseline, expected):
    encoder = sx.DummyEncoder(columns="zone", baseline=baseline).fit(HOMES)
    assert list(encoder.baseline_.values()) == expected
    row = {"size": [0], "fuel": np.array(expected[:1], object), "zone": expected[1:]}
    assert encoder.transform(row).tolist() == [[0] * 5]
    assert np.linalg.matrix_rank(encoder.transform(HOMES)[:, 1:3]) == 2


def test_unseen_level(lib, width):
    encoder = sx.DummyEncoder(columns=0).fit(lib.put([[1], [2], [4]], width))
    new = lib.put([[3], [2], [np.nan]], width)
    with pytest.raises(ValueError, match=r"Column 0 has the levels 3, None.*handle_unknown"):
        encoder.transform(new)
    for policy, fill in (("baseline", 0), ("missing", np.nan)):
        found = lib.get(encoder.set_params(handle_unknown=policy).transform(new))
        np.testing.assert_array_equal(found, [[fill] * 2, [1, 0], [fill] * 2])


def test_list_of_rows_with_text():
    assert sx.DummyEncoder().fit_transform([["a", 5], ["b", 6]]).tolist() == [[0, 5], [1, 6]]


def test_category_of_one_level_has_no_column():
    encoder = sx.DummyEncoder().fit({"a": ["x", "x"], "b": [1, 2]})
    assert encoder.transform({"a": ["x"], "b": [3]}).tolist() == [[3]]
    assert encoder.feature_groups_ == {}


def test_names_never_repeat():
    encoder = sx.DummyEncoder().fit({"a": ["0", "b_c"], "a_b": ["0", "c"], "a_b_c": [1, 2]})
    assert encoder.get_feature_names_out().tolist() == ["a_b_c_", "a_b_c__", "a_b_c"]


def test_pipeline_gives_a_named_frame():
    homes = as_kind(HOMES, "pandas")
    frame = make_pipeline(sx.DummyEncoder()).set_output(transform="pandas").fit_transform(homes)
    assert frame["fuel_oil"].tolist() == [1, 0, 0, 1]
    assert frame.index.equals(homes.index)


def test_too_many_dummies_are_refused_and_the_fit_is_kept(lib):
    encoder = sx.DummyEncoder(columns="id").fit({"id": [1, 2]})
    with pytest.raises(ValueError, match=r"70,000 x 69,999.*'id' has 70,000 levels"):
        encoder.fit({"id": lib.put(np.arange(70_000))})
    assert encoder.transform({"id": [2]}).tolist() == [[1]]


def test_matrix_that_would_not_fit_is_refused(monkeypatch):
    X = {"id": np.arange(100_000) % 5000}
    monkeypatch.setattr(HOST, "free_memory", lambda: 10**9)
    with pytest.raises(MemoryError, match=r"100,000 x 4,999 needs 4\.0 GB"):
        sx.DummyEncoder(columns="id").fit_transform(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["nope"]}, "no column 'nope'"),
        ({"baseline": "oil"}, "mapping of column to level"),
        ({"baseline": {"fuel": "coal"}}, "'coal' for column 'fuel'"),
        ({"baseline": {"zone": 7}}, "'zone', which will not be encoded"),
        ({"handle_unknown": "skip"}, "handle_unknown='skip'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        sx.DummyEncoder(**options).fit(HOMES)


def test_bad_rows_at_transform():
    with pytest.raises(NotFittedError):
        sx.DummyEncoder().transform(HOMES)
    encoder = sx.DummyEncoder().fit(HOMES)
    with pytest.raises(ValueError, match="another order"):
        encoder.transform(dict(reversed(HOMES.items())))
    with pytest.raises(TypeError, match="'size' held numbers"):
        encoder.transform(HOMES | {"size": list("abcd")})
    with pytest.raises(ValueError, match="another order"):
        sx.DummyEncoder().fit({0: ["a"], 1: ["a"]}).transform({1: ["a"], 0: ["a"]})
