import csv
import json
from itertools import islice

import pytest
from typer.testing import CliRunner

from yails_service.cli import app
from yails_service.demo.trips import drifting_stream


@pytest.fixture
def yails(tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)
    for name in ("YAILS_API_KEY", "YAILS_URL"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def evaluate(yails):
    def evaluate(path, *options):
        """Return the report, and leave the model in the file "model"."""
        arguments = ("evaluate", path, "--label", "class", "--json", "--save", "model", *options)
        return json.loads(yails(*arguments).stdout)

    return evaluate


@pytest.fixture
def write(tmp_path):
    def write(rows, name="data.csv"):
        """Write (features, label) pairs, with the label in the column "class"."""
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, [*rows[0][0], "class"])
            writer.writeheader()
            writer.writerows(x | {"class": y} for x, y in rows)
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def trips():
    return list(islice(drifting_stream(), 800))
