"""Rows travel to their key's task as parcels: some rows of one key, as Arrow bytes.

Spark's stateful operators hand rows to Python through pandas or one by one. The trip through pandas
changes them: integers beside a null become floats, NaN becomes null, and times lose their zone.
Bytes come through untouched.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import TaskContext
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, types
from pyspark.sql import functions as sf

from yails_stream.spark import columns

# How much of a partition is sorted into parcels at a time. More makes fewer, fuller parcels.
LOAD_BYTES = 32 << 20


def pack(df: DataFrame, key: list[str]) -> DataFrame:
    """One row per parcel: its `key` (a struct), its `position` in the source, and its `rows`."""
    names = df.columns
    key_type = types.StructType([types.StructField(k, df.schema[k].dataType) for k in key])
    schema = types.StructType().add("key", key_type).add("position", "string").add("rows", "binary")

    def pack_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        task = TaskContext.get()
        assert task is not None
        for (path, start), runs in groupby(_by_block(batches), itemgetter(0)):
            for number, load in enumerate(_loads(rows for _, rows in runs)):
                position = f"{path} {start + 1:020} {task.partitionId():010} {number:010}"
                yield _sort_into_parcels(load.rename_columns(names), key, position)

    return _with_origin(columns.by_position(df)).mapInArrow(pack_partition, schema)


def unpack(parcels: DataFrame, schema: types.StructType) -> DataFrame:
    def unpack_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield from _joined(batch["rows"].to_pylist()).to_batches()

    return parcels.mapInArrow(unpack_partition, schema)


def seal_all(rows: pa.Table) -> list[bytes]:
    """Cut one key's rows into parcels, since Spark holds no value over 2 GB."""
    rows_each = max(1, len(rows) * LOAD_BYTES // rows.nbytes)
    return [_seal(batch) for batch in rows.to_batches(min(rows_each, len(rows)))]


def _seal(rows: pa.RecordBatch) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write(rows)
    return bytes(sink.getvalue())


def open_in_order(parcels: pa.Table) -> pa.Table:
    """The rows of one key's parcels, in the order that the source gave them."""
    return _joined(parcels.sort_by("position")["rows"].to_pylist())


def _joined(sealed: list[bytes]) -> pa.Table:
    return pa.concat_tables(pa.ipc.open_stream(data).read_all() for data in sealed).combine_chunks()


def _with_origin(df: DataFrame) -> DataFrame:
    """Spark deals files to partitions by their size, so the partitions' order is not the files'.

    Rows that do not come straight from a file have the path "".
    """
    try:
        return df.withColumns({"path": sf.input_file_name(), "start": sf.input_file_block_start()})
    except AnalysisException:  # a join of files
        return df.withColumns({"path": sf.lit(""), "start": sf.lit(-1)})


def _by_block(
    batches: Iterable[pa.RecordBatch],
) -> Iterator[tuple[tuple[str, int], pa.RecordBatch]]:
    """Cut batches where the rows begin to come from another file, or another block of one."""
    for batch in filter(len, batches):
        paths, starts, rows = batch["path"], batch["start"], batch.drop_columns(["path", "start"])
        differs = pc.or_(pc.not_equal(paths[1:], paths[:-1]), pc.not_equal(starts[1:], starts[:-1]))
        cuts = [0, *(np.flatnonzero(differs.to_numpy(zero_copy_only=False)) + 1), len(batch)]
        for first, end in pairwise(cuts):
            yield (paths[first].as_py(), starts[first].as_py()), rows[first:end]


def _loads(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    load, size = [], 0
    for batch in batches:
        load.append(batch)
        size += batch.nbytes
        if size >= LOAD_BYTES:
            yield pa.concat_batches(load)
            load, size = [], 0
    if load:
        yield pa.concat_batches(load)


def _sort_into_parcels(load: pa.RecordBatch, key: list[str], position: str) -> pa.RecordBatch:
    # Renamed, so that no user's name can clash with "row".
    by = [f"key{i}" for i in range(len(key))]
    numbered = pa.table([*load.select(key).columns, np.arange(len(load))], names=[*by, "row"])
    # With one thread, each group lists its rows in order.
    groups = numbered.group_by(by, use_threads=False).aggregate([("row", "list")])
    keys = pa.StructArray.from_arrays([groups[name].combine_chunks() for name in by], names=key)
    sealed = [_seal(load.take(rows.values)) for rows in groups["row_list"]]
    return pa.record_batch(
        {"key": keys, "position": pa.repeat(position, len(keys)), "rows": pa.array(sealed)}
    )
