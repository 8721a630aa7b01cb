"""Handing a transformer's result to scikit-learn's `set_output`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn import get_config

from semiaxis._backend import HOST, is_array
from semiaxis._data.frame import is_arrow


def for_output(transformer: Any, result: Any, /) -> Any:
    """Convert a result that `set_output` could not make the wanted kind of frame from."""
    if isinstance(result, np.ndarray) or (wanted := _wanted(transformer)) == "default":
        return result
    if isinstance(result, Mapping):
        return {name: for_output(transformer, column) for name, column in result.items()}
    if wanted == "pandas" and is_arrow(result, "Table", "RecordBatch"):
        return result.to_pandas()
    result = result.compute() if hasattr(type(result), "dask") else result
    return HOST.adopt(result) if is_array(result) else result


def _wanted(transformer: Any) -> str:
    own = getattr(transformer, "_sklearn_output_config", {})
    return own.get("transform") or get_config()["transform_output"]
