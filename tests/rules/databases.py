"""Put rows in a real table, and run a rule set's SQL on them."""

import datetime as dt
import sqlite3

import pytest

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
        names = list(dict.fromkeys(name for row in rows for name in row))
        columns = []
        for name in names:
            first = next((row[name] for row in rows if row.get(name) is not None), "")
            columns.append(f"{quoted(name)} {(types or {}).get(name) or _TYPES[type(first)]}")
        self.connection.execute("DROP TABLE IF EXISTS events")
        self.connection.execute(f"CREATE TABLE events (place INTEGER, {', '.join(columns)})")
        self.connection.cursor().executemany(
            f"INSERT INTO events VALUES ({', '.join([self.mark] * (len(names) + 1))})",
            [[i, *(self.adapt(row.get(name)) for name in names)] for i, row in enumerate(rows)],
        )

    def run(self, sql):
        found = self.connection.execute(f"SELECT {sql} FROM events ORDER BY place")
        return [result for (result,) in found]

    def check(self, rules, rows, types=None):
        """Assert that the SQL gives the rule set's label and probabilities on every row."""
        self.load(rows, types)
        labels = [rules.predict_one(row) for row in rows]
        assert self.run(rules.to_sql(self.dialect)) == labels
        label = rules.classes[-1]
        expected = [rules.predict_proba_one(row)[label] for row in rows]
        assert self.run(rules.to_sql(self.dialect, probability_of=label)) == expected
        return labels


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

    def adapt(self, value):
        return value
