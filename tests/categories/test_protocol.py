"""scikit-learn's own checks, and its `set_output`."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import semiaxis as sx


@parametrize_with_checks(
    [
        sx.DummyEncoder(),
        sx.DummyEncoder(columns=0, handle_unknown="baseline"),
        sx.CategoryMerger(2, columns=0, handle_unknown="largest"),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("encoder", [sx.DummyEncoder, sx.CategoryMerger])
def test_set_output_makes_a_frame_from_any_device(lib, encoder):
    pytest.importorskip("pandas")
    codes = np.arange(40) % 2
    fitted = encoder(columns=[0]).set_output(transform="pandas")
    frame = fitted.fit_transform(lib.put(5 + codes[:, None], "float32"), codes)
    np.testing.assert_array_equal(frame, codes[:, None])
