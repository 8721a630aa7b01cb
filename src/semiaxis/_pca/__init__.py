"""Principal component analysis: the estimator, its solvers and what is read from a fit."""
