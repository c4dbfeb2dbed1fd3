"""Reasons, and the scorecard: printed, fitted anew and validated."""

import csv
import json
from itertools import islice

import pandas as pd
import pytest

from yails_service.cli.reading import files
from yails_service.demo.payments import payment_stream
from yails_stream import RuleSet, YAILSClassifier

PAYMENTS = list(islice(payment_stream(), 12_000))
EARLIER, LATER = PAYMENTS[:8000], PAYMENTS[8000:]


@pytest.fixture(scope="module")
def trained():
    model = YAILSClassifier()
    for x, y in EARLIER:
        model.learn_one(x, y)
    return model


@pytest.fixture
def model(trained, tmp_path):
    trained.save(tmp_path / "model")
    return YAILSClassifier.load(tmp_path / "model")


def test_predict_gives_the_librarys_reasons(yails, write, model):
    path = write(LATER[:20])
    lines = yails("predict", "model", path, "--reasons", 3, "--json").stdout.splitlines()
    table = csv.DictReader(yails("predict", "model", path, "--reasons", 30).stdout.splitlines())
    for (x, _), line, row in zip(LATER[:20], map(json.loads, lines), table, strict=True):
        reasons = model.reasons_one(x)
        assert line["reasons"] == [reason._asdict() for reason in reasons]
        assert (line["prediction"], line["target"]) == (model.predict_one(x), "fraud")
        assert (row["reason_1"], row["reason_30"]) == (reasons[0].text, "")
        assert float(row["points_1"]) == pytest.approx(reasons[0].points, abs=0.001)
    for_ok = yails("predict", "model", path, "--reasons", 1, "--target", "ok", "--json").stdout
    (reason,) = json.loads(for_ok.splitlines()[0])["reasons"]
    assert reason == model.reasons_one(LATER[0][0], 1, "ok")[0]._asdict()


def test_only_a_rule_that_decides_reads_as_an_answer(yails, write, model):
    report = yails("evaluate", write(LATER), "--label", "class", "--from", "model").stdout
    assert "scorecard" in report and "fraud  IF " in report and "THEN" not in report
    yails("rule", "add", "model", "IF amount > 9000 THEN fraud")
    listed = yails("rules", "model").stdout
    assert listed.count("THEN") == 1 and "THEN fraud  [expert]" in listed and "Base: " in listed
    for rule in model.foreground:
        assert f"{rule.points:+.2f} {rule.label}  IF " in listed
    base = json.loads(yails("rules", "model", "--json").stdout)["base"]
    assert {each["label"]: each["points"] for each in base} == model.freeze().base


def test_a_scorecard_is_fitted_anew(yails, model):
    command = ("rules", "model", "--max-rules", 3, "--monotone", "amount=+1")
    rules = model.freeze(3, {"amount": 1})
    assert yails(*command).stdout == f"{rules}\n"
    assert RuleSet.from_json(yails(*command, "--frozen").stdout) == rules
    assert yails(*command, "--sql").stdout == f"{rules.to_sql()}\n"
    assert len(json.loads(yails(*command, "--json").stdout)["foreground"]) == len(rules) > 0


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_validation_is_the_librarys(yails, write, model, tmp_path, kind, monkeypatch):
    monkeypatch.setattr(files, "BATCH_BYTES", 50_000)
    monkeypatch.setattr(files, "BATCH_BYTES_PER_COLUMN", 1)
    rows = LATER
    path = write(rows) if kind == "csv" else tmp_path / "data.jsonl"
    if kind == "jsonl":
        path.write_text("".join(json.dumps(x | {"class": y}) + "\n" for x, y in rows))
    command = ("rules", "model", "--max-rules", 5, "--validate", path, "--label", "class")
    wanted = model.freeze(5).validate(pd.DataFrame(x for x, _ in rows), [y for _, y in rows])
    found = json.loads(yails(*command, "--json").stdout)
    assert found["n"] == len(rows)
    pd.testing.assert_frame_equal(pd.DataFrame(found["rules"]), wanted, check_dtype=False)
    assert f"{wanted.delivered[0]:.1%}" in yails(*command).stdout.splitlines()[2]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("rules model --monotone amount", "FEATURE=+1"),
        ("rules model --monotone amont=-1", "'amont' is not one of the model's features"),
        ("rules model --monotone merchant=1", "holds no numbers"),
        ("rules model --max-rules 10001", "max_rules"),
        ("rules model --max-rules 5 --distill", "--distill"),
        ("rules model --max-rules 5 --all", "--all"),
        ("rules model --validate data.csv", "--label"),
        ("rules model --validate data.csv --label class --sql", "--sql"),
        ("rules model --validate data.csv --label klass", "'klass' names no column"),
        ("rules model --validate data.csv --label merchant", "none is one of the classes"),
        ("predict model data.csv --target fraud", "--reasons"),
        ("predict model data.csv --reasons 1 --target risky", "'risky' is not one of"),
    ],
)
def test_a_mistake_is_named(yails, write, model, command, cause):
    write(LATER[:10])
    assert cause in yails(*command.split(), status=1).stderr
