"""Handing a transformer's result to scikit-learn's `set_output`."""

from typing import Any

import numpy as np
from sklearn import get_config

from semiaxis._backend import HOST, is_array
from semiaxis._data.frame import is_arrow


def for_output(transformer: Any, table: Any) -> Any:
    """Convert an Arrow table if a pandas frame is wanted, which `set_output` cannot do."""
    is_table = is_arrow(table, "Table", "RecordBatch")
    return table.to_pandas() if is_table and _wanted(transformer) == "pandas" else table


def scores_for_output(transformer: Any, scores: Any) -> Any:
    """Bring scores to the host if a frame is wanted, since none can be made from a device."""
    if isinstance(scores, np.ndarray) or _wanted(transformer) == "default":
        return scores
    scores = scores.compute() if hasattr(scores, "dask") else scores
    return HOST.adopt(scores) if is_array(scores) else scores


def _wanted(transformer: Any) -> str:
    own = getattr(transformer, "_sklearn_output_config", {})
    return own.get("transform") or get_config()["transform_output"]
