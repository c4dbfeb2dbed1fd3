"""One table gives one model, in whatever form it comes."""

import csv
import datetime as dt
import json
import random
from dataclasses import dataclass
from uuid import uuid4

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from tests.service.live import Server
from yails_service.cli import app
from yails_stream import YAILSClassifier

PARAMS = {"nominal_attributes": ["code"]}
WORDS = ["pay", "card", "lost"]
FIRST, LAST = dt.datetime(1950, 1, 1), dt.datetime(2050, 1, 1)
# For each column: its Arrow type, its ARFF type, and its values. A text file could not tell the
# text "1" from the number, so texts begin with a letter that no number or mark of unknown does.
KINDS = {
    "number": (pa.float64(), "numeric", st.floats(allow_nan=False, allow_infinity=False)),
    "narrow": (pa.float32(), "numeric", st.floats(-1e6, 1e6, width=32).map(np.float32)),
    "code": (pa.int64(), None, st.integers(-(10**14), 10**14)),
    "text": (pa.string(), "string", st.text("ab é,;'\"%1", max_size=5).map("x{}y".format)),
    "day": (pa.date32(), 'date "yyyy-MM-dd"', st.dates(FIRST.date(), LAST.date())),
    "at": (
        pa.timestamp("us"),
        "date",
        st.datetimes(FIRST, LAST).map(lambda at: at.replace(microsecond=0)),
    ),
    "flag": (pa.bool_(), None, st.booleans()),
}


@dataclass
class Drawn:
    rows: list[dict]  # with every word, though its count be 0
    labels: list[str]

    def without_zeros(self):
        rows = [{k: v for k, v in row.items() if k not in WORDS or v} for row in self.rows]
        return Drawn(rows, self.labels)

    def arrow(self):
        types = {name: kind for name, (kind, _, _) in KINDS.items()} | dict.fromkeys(WORDS, "int64")
        return pa.Table.from_pylist(self.rows, pa.schema(types))

    def spelled(self):
        """With JSON's values, and the label in each row."""

        def spell(value):
            if isinstance(value, np.float32):
                return float(str(value))
            return value.isoformat() if isinstance(value, dt.date) else value

        pairs = zip(self.rows, self.labels, strict=True)
        return [{name: spell(value) for name, value in x.items()} | {"class": y} for x, y in pairs]

    def learned(self):
        model = YAILSClassifier(**PARAMS)
        for x, y in zip(self.rows, self.labels, strict=True):
            model.learn_one(x, y)
        return model.to_bytes()


@st.composite
def tables(draw):
    """Rows repeat a few values of each column, so that there is something to learn."""
    pools = {
        name: draw(st.lists(values, min_size=2, max_size=5)) + [None] * draw(st.integers(0, 2))
        for name, (_, _, values) in KINDS.items()
    }
    pools |= dict.fromkeys(WORDS, (0, 0, 0, 1, 2))
    rng, telling = random.Random(draw(st.integers(0, 999))), draw(st.sampled_from(sorted(pools)))
    n_rows = draw(st.integers(20, 120))
    rows = [{name: rng.choice(pool) for name, pool in pools.items()} for _ in range(n_rows)]
    return Drawn(rows, [f"class {pools[telling].index(row[telling]) % 3}" for row in rows])


def seeded(n_examples):
    quiet = {"derandomize": True, "deadline": None, "database": None, "phases": [Phase.generate]}
    return lambda test: settings(max_examples=n_examples, **quiet)(given(table=tables())(test))


def batch_learned(X, labels):
    model = YAILSClassifier(**PARAMS)
    model.learn_many(X, labels)
    return model.to_bytes()


def frames(table):
    arrow = table.arrow()
    pandas = arrow.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    chunked = pa.concat_tables([arrow[:3], arrow[:7], arrow[7:7], arrow[7:], arrow[:2]])[3:][
        : len(arrow)
    ]
    categorical = pandas.astype(dict.fromkeys(["code", "text", "flag"], "category"))
    return {
        "columns": {name: [row[name] for row in table.rows] for name in arrow.column_names},
        "pyarrow": arrow,
        "pyarrow, chunked and sliced": chunked,
        "pyarrow, categorical": pa.Table.from_pandas(categorical),
        "pandas": pandas,
        "pandas, joined": pd.concat([pandas[:5], pandas[5:]]),
        "pandas, on Arrow": chunked.to_pandas(types_mapper=pd.ArrowDtype),
        "pandas, categorical": categorical,
        "pandas, spelled": pd.DataFrame(table.spelled()).drop(columns="class"),
        "polars": pl.from_arrow(chunked, rechunk=False),
        "polars, categorical": pl.from_arrow(arrow).cast({"text": pl.Categorical}),
    }


@seeded(10)
def test_frames(table):
    expected, forms = table.learned(), frames(table)
    for form, X in forms.items():
        assert batch_learned(X, table.labels) == expected, form
    sparse = forms["pandas"].astype(dict.fromkeys(WORDS, "int64"))
    sparse = sparse.astype(dict.fromkeys(WORDS, pd.SparseDtype("int64", 0)))
    assert batch_learned(sparse, table.labels) == table.without_zeros().learned()


def write_csv(table, path):
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = table.spelled()
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def write_jsonl(table, path):
    path.write_text("".join(json.dumps(row) + "\n" for row in table.spelled()))


def write_json(table, path):
    path.write_text(json.dumps(table.spelled()))


def write_parquet(table, path):
    pq.write_table(table.arrow().append_column("class", [table.labels]), path, row_group_size=16)


def write_xlsx(table, path):
    book = openpyxl.Workbook(write_only=True)
    sheet, rows = book.create_sheet(), table.spelled()
    sheet.append(list(rows[0]))
    for row, x in zip(rows, table.rows, strict=True):
        number = None if x["number"] is None else repr(x["number"])  # openpyxl would round it
        sheet.append(list((row | {"number": number, "day": x["day"], "at": x["at"]}).values()))
    book.save(path)


def write_arff(table, path):
    def cell(value):
        return "?" if value is None else json.dumps(value, ensure_ascii=False)

    def listing(name):
        return "{" + ",".join({cell(row[name]) for row in rows} - {"?"} or ["0"]) + "}"

    rows = table.spelled()
    types = {name: kind or listing(name) for name, (_, kind, _) in KINDS.items()}
    types |= dict.fromkeys(WORDS, "integer") | {"class": listing("class")}
    header = [f"@attribute {name} {kind}" for name, kind in types.items()]
    if all(row.keys() == types.keys() for row in rows):
        data = [",".join(map(cell, row.values())) for row in rows]
    else:
        entries = ([f"{list(types).index(k)} {cell(v)}" for k, v in row.items()] for row in rows)
        data = ["{" + ",".join(row) + "}" for row in entries]
    path.write_text("\n".join(["@relation drawn", *header, "@data", *data]), encoding="utf-8")


def run(*arguments):
    options = [*map(str, arguments), "--label", "class", "--nominal", "code"]
    result = CliRunner().invoke(app, options, catch_exceptions=False)
    assert result.exit_code == 0, result.output


@seeded(5)
def test_files(tmp_path_factory, table):
    folder, sparse = tmp_path_factory.mktemp("forms"), table.without_zeros()
    writers = (write_csv, write_jsonl, write_json, write_parquet, write_xlsx, write_arff)
    for drawn, own_writers in (table, writers), (sparse, (write_jsonl, write_arff)):
        expected = drawn.learned()
        for write in own_writers:
            path = folder / write.__name__.replace("write_", "data.")
            write(drawn, path)
            run("evaluate", path, "--save", folder / "model")
            assert (folder / "model").read_bytes() == expected, path.name


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(f"sqlite:///{tmp_path_factory.mktemp('forms')}/a.db") as server:
        yield server


@seeded(3)
def test_http(server, tmp_path_factory, table):
    def served(name):
        return server.http.get(f"/models/{name}/snapshot").content

    posted, sent, sparse = uuid4().hex, uuid4().hex, table.without_zeros()
    events = [{"label": row.pop("class"), "features": row} for row in sparse.spelled()]
    server.http.put(f"/models/{posted}", json={"params": PARAMS}).raise_for_status()
    server.http.post(f"/models/{posted}/learn-batch", json={"events": events}).raise_for_status()
    assert served(posted) == sparse.learned()

    write_parquet(table, path := tmp_path_factory.mktemp("forms") / "data.parquet")
    run("send", path, "--url", server.url, "--model", sent, "--create")
    assert served(sent) == table.learned()
