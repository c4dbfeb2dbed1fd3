"""`evaluate` on the streams of a fraud or a support team: rare classes, late labels, text."""

import json
import random
from collections import deque
from pathlib import Path

import pytest
from sklearn.metrics import average_precision_score, recall_score, roc_auc_score

from yails_stream import YAILSClassifier


@pytest.fixture(scope="module")
def claims():
    rng = random.Random(0)
    amounts = [rng.randrange(1000) for _ in range(2000)]
    return [({"amount": a}, "fraud" if a > 700 and rng.random() < 0.2 else "ok") for a in amounts]


@pytest.fixture(scope="module")
def tickets():
    rng = random.Random(0)
    words = [*"please where is my the card app today again help".split(), "refund", "refund"]  # noqa: SIM905
    texts = [" ".join(rng.sample(words, 5)) for _ in range(600)]
    return [({"subject": text}, "money" if "refund" in text else "other") for text in texts]


def as_json_lines(rows):
    Path("data.jsonl").write_text("".join(json.dumps(x | {"class": y}) + "\n" for x, y in rows))
    return "data.jsonl"


def fraud_figures(report):
    return next(item for item in report["per_class"] if item["label"] == "fraud")


def test_a_rare_class_leads_the_report(yails, write, claims):
    text = yails("evaluate", write(claims), "--label", "class", "--compare", "tree").stdout
    assert text.index("PR-AUC") < text.index("fraud, by River tree") < text.index("Accuracy")
    even = [({"a": row}, row % 2) for row in range(20)]
    assert "PR-AUC" not in yails("evaluate", write(even), "--label", "class").stdout


@pytest.mark.parametrize("delay", [0, 150])
def test_the_figures_are_those_of_the_librarys_loop(evaluate, write, claims, delay):
    model, waiting, answers = YAILSClassifier(costs={"fraud": 10}), deque(), []
    for x, y in claims:
        answers.append(
            (model.predict_one(x) == "fraud", model.predict_proba_one(x).get("fraud", 0))
        )
        waiting.append((x, y))
        if len(waiting) > delay:
            model.learn_one(*waiting.popleft())
    for x, y in waiting:
        model.learn_one(x, y)
    flagged, chances = zip(*answers, strict=True)
    truths = [y == "fraud" for _, y in claims]
    answered = truths[delay + 1 :], chances[delay + 1 :]

    for path in (write(claims), as_json_lines(claims)):
        report = evaluate(path, "--delay", delay, "--cost", "fraud=10")
        found = fraud_figures(report)
        assert (report["n"], found["n"]) == (len(claims), sum(truths[delay:]))
        assert found["recall"] == recall_score(truths[delay:], flagged[delay:]) > 0.5
        assert found["roc_auc"] == pytest.approx(roc_auc_score(*answered), abs=0.005)
        assert found["pr_auc"] == pytest.approx(average_precision_score(*answered), abs=0.005)
        assert Path("model").read_bytes() == model.to_bytes()


def test_a_delay_as_long_as_the_file(yails, write, claims):
    result = yails("evaluate", write(claims[:9]), "--label", "class", "--delay", 9, status=1)
    assert "no row can be scored" in result.stderr


def test_a_cost_names_a_label_of_any_type(yails, evaluate, claims):
    path = as_json_lines([(x, y == "fraud") for x, y in claims[:50]])
    evaluate(path, "--cost", "True=5")
    assert YAILSClassifier.load("model").params["costs"] == {True: 5}
    arguments = ("evaluate", path, "--label", "class", "--cost")
    assert "'frod', which no row has" in yails(*arguments, "frod=5").stderr
    assert "is not LABEL=N" in yails(*arguments, "true=much", status=1).stderr


def test_going_on_from_a_saved_model(yails, evaluate, write, claims):
    rows = [(x, int(y == "fraud")) for x, y in claims[:400]]
    model = YAILSClassifier()
    for row, (x, y) in enumerate(rows):
        if row == 200:
            model.save("half")
        model.learn_one(x, y)
    assert evaluate(write(rows[200:]), "--from", "half")["n"] == 200
    assert Path("model").read_bytes() == model.to_bytes()
    arguments = ("evaluate", write(rows), "--label", "class", "--from", "half", "--paper")
    assert "keeps the model's parameters" in yails(*arguments, status=1).stderr


def test_weights(yails, evaluate, write, claims):
    weighted = [(x | {"w": row % 3}, y) for row, (x, y) in enumerate(claims[:300])]
    model = YAILSClassifier()
    for row, (x, y) in enumerate(claims[:300]):
        model.learn_one(x, y, w=row % 3)
    for path in (write(weighted), as_json_lines(weighted)):
        assert evaluate(path, "--weight", "W")["n"] == 300
        assert Path("model").read_bytes() == model.to_bytes()
    path = write([({"a": 1, "w": 1}, "p"), ({"a": 1, "w": -1}, "p")])
    for late in ((), ("--delay", 5)):
        result = yails("evaluate", path, "--label", "class", "--weight", "w", *late, status=1)
        assert "row 2: 'weight' is -1" in result.stderr


def test_the_papers_settings_give_one_model_from_any_format(evaluate, write, trips):
    model = YAILSClassifier.paper()
    for x, y in trips[:300]:
        model.predict_one(x)
        model.learn_one(x, y)
    for path in (write(trips[:300]), as_json_lines(trips[:300])):
        evaluate(path, "--paper")
        assert Path("model").read_bytes() == model.to_bytes()


def test_text_is_pointed_out_and_then_learned_by_its_words(yails, evaluate, write, tickets):
    path = write(tickets)
    assert "--text subject" in yails("evaluate", path, "--label", "class").stderr
    report = evaluate(path, "--text", "Subject")
    assert report["features"] == {"subject": "text"}
    assert report["accuracy"] > 0.9
    result = yails(
        "predict",
        "model",
        write([({"subject": "Refund, now!"}, ""), ({"subject": "help, my card app 7"}, "")]),
    )
    assert (result.stdout.split(), result.stderr) == (["prediction", "money", "other"], "")


def test_a_model_from_a_file_with_no_header_answers_one(yails):
    Path("a.csv").write_text("1,low\n9,high\n" * 50)
    yails("evaluate", "a.csv", "--no-header", "--label", "2", "--save", "model")
    answers = yails("predict", "model", "a.csv", "--no-header").stdout.split()
    assert answers == ["prediction", *["low", "high"] * 50]
    assert "--no-header" in yails("predict", "model", "a.csv", status=1).stderr
