"""scikit-learn's own checks."""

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
