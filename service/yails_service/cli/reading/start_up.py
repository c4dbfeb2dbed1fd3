"""No command needs pandas, but pyarrow imports it if it can: a fifth of a short run's time."""

import sys

import pyarrow as pa


class _NoPandas:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def skip_pandas_import() -> None:
    """pyarrow looks for pandas as it makes its first array, and remembers the answer."""
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(finder)
