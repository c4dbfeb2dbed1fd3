"""Put rows in a real table, and run a rule set's SQL on them."""

import datetime as dt
import math
import sqlite3
from dataclasses import replace
from typing import ClassVar

import pyarrow as pa
import pytest

from tests.rules.examples import make_rule, rule
from yails_stream import RuleSet

_TYPES = {
    bool: "BOOLEAN",
    int: "BIGINT",
    float: "DOUBLE PRECISION",
    str: "TEXT",
    dt.date: "DATE",
    dt.datetime: "TIMESTAMPTZ",
}


def quoted(name):
    return '"' + str(name).replace('"', '""') + '"'


class Database:
    def load(self, rows, types=None):
        """Each column takes the type that `types` names, or else that of its first known value."""
        kinds = {"place": "INTEGER"}
        for name in dict.fromkeys(name for row in rows for name in row):
            first = next((row[name] for row in rows if row.get(name) is not None), "")
            kinds[name] = (types or {}).get(name) or _TYPES[type(first)]
        names = list(kinds)[1:]
        self.create(kinds, [[i, *map(self.adapt, map(x.get, names))] for i, x in enumerate(rows)])

    def create(self, kinds, records):
        columns = ", ".join(f"{quoted(name)} {kind}" for name, kind in kinds.items())
        self.connection.execute("DROP TABLE IF EXISTS events")
        self.connection.execute(f"CREATE TABLE events ({columns})")
        marks = ", ".join([self.mark] * len(kinds))
        self.connection.cursor().executemany(f"INSERT INTO events VALUES ({marks})", records)

    def adapt(self, value):
        return value

    def fetch(self, query):
        return self.connection.execute(query).fetchall()

    def run_all(self, expressions):
        """Return the column of each. They share a query, since Spark is slow to start one."""
        found = self.fetch(f"SELECT place, {', '.join(expressions)} FROM events")
        return [list(column) for column in zip(*sorted(found), strict=True)][1:]

    def run(self, sql):
        return self.run_all([sql])[0]

    def check(self, rules, rows, types=None):
        """Assert that the SQL gives the rule set's label and probabilities on every row."""
        self.load(rows, types)
        label = rules.classes[-1]
        found, chances = self.run_all(
            rules.to_sql(self.dialect, probability_of=each) for each in (None, label)
        )
        assert found == [rules.predict_one(row) for row in rows]
        expected = [rules.predict_proba_one(row)[label] for row in rows]
        assert chances == pytest.approx(expected, rel=1e-12, abs=1e-250)
        return found

    def check_conditions(self, conditions, rows, types=None):
        """Assert that the SQL agrees on each condition and row. Return the rows that meet each."""
        self.load(rows, types)
        # Each condition is worth one binary digit, so one probability tells which are met.
        met = []
        for start in range(0, len(conditions), 20):
            rules = [
                rule(f"IF {each} THEN yes", points=2**i / 1e6)
                if isinstance(each, str)
                else replace(make_rule([each], "yes"), points=2**i / 1e6)
                for i, each in enumerate(conditions[start : start + 20])
            ]
            card = RuleSet.scorecard(rules, ["no", "yes"], {"no": 0, "yes": 0})
            chances = self.run(card.to_sql(self.dialect, probability_of="yes"))
            digits = [round(math.log(p / (1 - p)) * 1e6) for p in chances]
            for i, each in enumerate(rules):
                met.append([row for row, x in enumerate(rows) if each.matches(x)])
                assert [row for row, d in enumerate(digits) if d >> i & 1] == met[-1], str(each)
        return met


class SQLite(Database):
    dialect, mark, Error = "sqlite", "?", sqlite3.OperationalError

    def __init__(self):
        self.connection = sqlite3.connect(":memory:")

    def adapt(self, value):
        if isinstance(value, dt.timedelta):
            return value.total_seconds()
        return str(value) if isinstance(value, dt.date | dt.time) else value


class Postgres(Database):
    dialect, mark = "postgres", "%s"

    def __init__(self, url):
        psycopg = pytest.importorskip("psycopg")
        self.Error = psycopg.ProgrammingError
        self.connection = psycopg.connect(url, autocommit=True, prepare_threshold=None)
        # The answers must not depend on the session.
        self.connection.execute("SET TIME ZONE 'Asia/Kathmandu'; SET DateStyle = 'German'")
        self.connection.execute("SET synchronous_commit = off")


class DuckDB(Database):
    dialect = "duckdb"

    def __init__(self):
        import duckdb

        self.Error = duckdb.BinderException
        self.connection = duckdb.connect(config={"threads": 1})
        self.connection.execute("SET TimeZone = 'America/New_York'")

    def adapt(self, value):
        if isinstance(value, dt.timedelta):
            return f"{value // dt.timedelta(microseconds=1)} microseconds"
        return None if value is None else str(value)

    def create(self, kinds, records):
        columns = ", ".join(f"{quoted(name)} {kind}" for name, kind in kinds.items())
        self.connection.execute(f"CREATE OR REPLACE TABLE events ({columns})")
        self.connection.from_arrow(_texts(records)).insert_into("events")


class Spark(Database):
    dialect = "spark"
    _TYPES: ClassVar = {
        "DOUBLE PRECISION": "DOUBLE",
        "TEXT": "STRING",
        "TIMESTAMP": "TIMESTAMP_NTZ",
        "TIMESTAMPTZ": "TIMESTAMP",
        "INTERVAL": "INTERVAL DAY TO SECOND",
    }

    def __init__(self, session):
        from pyspark.errors import AnalysisException

        self.Error, self.session = AnalysisException, session
        session.conf.set("spark.sql.session.timeZone", "America/New_York")
        # Or the optimizer would work out the answers itself, and no code would be generated.
        folding = "org.apache.spark.sql.catalyst.optimizer.ConvertToLocalRelation"
        session.conf.set("spark.sql.optimizer.excludedRules", folding)

    def adapt(self, value):
        if isinstance(value, dt.timedelta):
            clock = dt.datetime.min + abs(value)
            return f"{'-' * (value.days < 0)}{abs(value).days} {clock.time()}"
        return None if value is None else str(value)

    def create(self, kinds, records):
        casts = [f"CAST(c{i} AS {self._TYPES.get(k, k)})" for i, k in enumerate(kinds.values())]
        frame = self.session.createDataFrame(_texts(records)).selectExpr(*casts)
        frame.toDF(*map(str, kinds)).createOrReplaceTempView("events")

    def fetch(self, query):
        return self.session.sql(query).collect()

    def run_all(self, expressions):
        return super().run_all(f"{sql} AS c{i}" for i, sql in enumerate(expressions))


def _texts(records):
    columns = enumerate(zip(*records, strict=True))
    return pa.table({f"c{i}": pa.array(c, pa.string() if i else None) for i, c in columns})
