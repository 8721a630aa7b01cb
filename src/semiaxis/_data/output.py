"""Handing a transformer's result to scikit-learn's `set_output`."""

from typing import Any

from sklearn import get_config

from semiaxis._data.frame import is_arrow


def for_output(transformer: Any, table: Any) -> Any:
    """Convert an Arrow table if a pandas frame is wanted, which `set_output` cannot do."""
    own = getattr(transformer, "_sklearn_output_config", {})
    wanted = own.get("transform", get_config()["transform_output"])
    is_table = is_arrow(table, "Table", "RecordBatch")
    return table.to_pandas() if wanted == "pandas" and is_table else table
