"""`evaluate`, `predict` and `rules` give what the library gives."""

import csv
import datetime as dt
import io
import json
import math
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from river import metrics, tree

from yails_service.cli.commands import models
from yails_service.cli.reading import files
from yails_stream import YAILSClassifier


def learned(rows, model=None):
    model = YAILSClassifier() if model is None else model
    answers = []
    for x, y in rows:
        answers.append(model.predict_one(x))
        model.learn_one(x, y)
    return model, answers


def accuracy(rows, answers):
    return sum(y == answer for (_, y), answer in zip(rows, answers, strict=True)) / len(rows)


def table(result):
    return list(csv.DictReader(io.StringIO(result.stdout_bytes.decode(), newline="")))


def predictions(result):
    return [row["prediction"] for row in table(result)]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_evaluate_and_predict_agree_with_the_library(yails, evaluate, trips, suffix, monkeypatch):
    monkeypatch.setattr(files, "BATCH_BYTES", 8000)
    monkeypatch.setattr(files, "BATCH_BYTES_PER_COLUMN", 1)
    monkeypatch.setattr(files, "BATCH_CELLS", 1500)
    frame = pd.DataFrame([x | {"class": y} for x, y in trips])
    path = f"trips.{suffix}"
    {
        "csv": lambda: frame.to_csv(path, index=False),
        "jsonl": lambda: frame.to_json(path, orient="records", lines=True),
        "parquet": lambda: frame.to_parquet(path),
    }[suffix]()
    model, answers = learned(trips)

    report = evaluate(path)
    assert (report["n"], report["accuracy"]) == (len(trips), accuracy(trips, answers))
    assert YAILSClassifier.load("model").to_bytes() == model.to_bytes()
    assert predictions(yails("predict", "model", path)) == [model.predict_one(x) for x, _ in trips]


def test_scores_and_baselines(evaluate, write, trips):
    _, answers = learned(trips)
    kappa = metrics.CohenKappa()
    for (_, y), answer in zip(trips, answers, strict=True):
        kappa.update(y, answer or "no answer")
    assert evaluate(write(trips))["kappa"] == pytest.approx(kappa.get())

    report = evaluate(write([({"a": 1}, y) for y in ["p", "p", "q", None, "q", "q", "q", "p"]]))
    assert (report["n"], report["unlabelled"]) == (7, 1)
    assert (report["majority_accuracy"], report["last_label_accuracy"]) == (2 / 7, 4 / 7)
    assert report["classes"] == [{"label": "q", "n": 4}, {"label": "p", "n": 3}]


def test_baselines_do_not_depend_on_the_batches(evaluate, write, trips, monkeypatch):
    monkeypatch.setattr(files, "BATCH_BYTES", 1)
    monkeypatch.setattr(files, "BATCH_BYTES_PER_COLUMN", 500)
    counts, commonest, right = Counter(), None, 0
    for _, y in trips:
        right += y == commonest
        counts[y] += 1
        commonest = y if counts[y] > counts[commonest] else commonest
    report = evaluate(write(trips))
    assert report["majority_accuracy"] == right / len(trips)
    assert report["last_label_accuracy"] == accuracy(trips, [None, *(y for _, y in trips[:-1])])


def test_rivers_models_are_scored_beside_ours(yails, evaluate, write, trips):
    known = [({k: v for k, v in x.items() if v is not None}, y) for x, y in trips]
    _, answers = learned(
        known, tree.HoeffdingTreeClassifier(nominal_attributes=["weather", "luggage"])
    )
    compared = evaluate(write(trips), "--compare", "tree")["compared"]
    assert compared["tree"]["accuracy"] == accuracy(trips, answers)


@pytest.mark.parametrize("cells", [["n/a", 1, None, "2024-01-05"], [None, 1, math.inf, 2]])
def test_rivers_models_survive_awkward_columns(yails, write, cells):
    awkward = [({"a": cells[i % 4], "b": i}, i % 2) for i in range(250)]
    peers = ("--compare", "tree", "--compare", "adaptive-tree", "--compare", "forest")
    text = yails("evaluate", write(awkward), "--label", "class", *peers).stdout
    assert "River adaptive-tree" in text
    assert "River forest" in text


def test_parameters_and_nominal_columns_reach_the_model(evaluate, write, trips):
    options = ("--paper", "--param", "window=64", "--param", "redundancy=static")
    report = evaluate(write(trips[:100]), *options, "--nominal", "HOUR", "--ignore", "luggage")
    wanted = YAILSClassifier.paper(window=64, redundancy="static", nominal_attributes=["hour"])
    assert YAILSClassifier.load("model").params == wanted.params
    assert report["features"]["hour"] == "nominal"
    assert "luggage" not in report["features"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--param", "windw=3"), "'windw=3' is not NAME=VALUE with one of"),
        (("--param", "quality=paper"), "use YAILSClassifier.paper()"),
        (("--param", "window=0"), "window"),
        (("--nominal", "colour"), "--nominal 'colour' names no column"),
        (("--save", "data.csv"), "would overwrite the data file"),
        (("--save", "nowhere/model"), "cannot save to nowhere"),
        (("--encoding", "klingon"), "--encoding 'klingon' is unknown"),
        (("--separator", "ab"), "is not one character"),
        (("--date-format", "dd/MM/yyyy"), "is not in strptime's terms"),
        (("--date-format", "%d/%d/%Y"), "is not in strptime's terms"),
        (("--delay", 10**12), "--delay"),
    ],
)
def test_a_bad_option_is_named(yails, write, trips, options, message):
    result = yails("evaluate", write(trips[:5]), "--label", "class", *options, status=1)
    assert message in result.stderr
    assert result.stdout == ""


def test_notes_go_once_to_standard_error(yails, write):
    path = write([({"a": 1}, "p"), ({"a": "n/a"}, "q"), ({"a": 2}, None), ({"a": 2}, "?")])
    assert yails("evaluate", path, "--label", "class").stderr.splitlines() == [
        "Note: column 'a' holds numbers, and text such as 'n/a': a category.",
        "Note: left out 2 rows with no label.",
    ]


def test_a_file_with_nothing_to_learn_is_an_error(yails, write):
    result = yails("evaluate", write([({"a": 1}, None)]), "--label", "class", status=1)
    assert "has no rows with a label" in result.stderr


def test_a_first_run_says_that_it_is_compiling(yails, write, trips, monkeypatch):
    monkeypatch.setattr(models, "kernels_are_cached", lambda: False)
    monkeypatch.setattr(models, "compile_kernels", lambda: None)
    result = yails("evaluate", write(trips[:5]), "--label", "class", "--json")
    assert "Compiling" in result.stderr
    assert json.loads(result.stdout)["n"] == 5


def test_predict_explains_and_keeps_columns(yails, write, trips):
    model, _ = learned(trips)
    model.save("model")
    path = write([({"Id": f"00{i}"} | x, y) for i, (x, y) in enumerate(trips[:20])])
    arguments = ("predict", "model", path, "--explain", "--keep", "id")
    lines = [json.loads(line) for line in yails(*arguments, "--json").stdout.splitlines()]
    explanations = [model.explain_one(x) for x, _ in trips[:20]]
    assert lines == [
        {
            "Id": f"00{i}",
            "prediction": why.label,
            "probability": pytest.approx(why.probabilities[why.label]),
            "source": why.source,
            "rule": why.rule and str(why.rule),
        }
        for i, why in enumerate(explanations)
    ]
    as_text = [{name: str(value or "") for name, value in line.items()} for line in lines]
    assert table(yails(*arguments)) == as_text


def test_predict_matches_columns_by_name(yails, write, trips):
    model, _ = learned(trips)
    model.save("model")
    shuffled = [({k.upper(): v for k, v in reversed(x.items())}, y) for x, y in trips[:50]]
    wanted = [model.predict_one(x) for x, _ in trips[:50]]
    assert predictions(yails("predict", "model", write(shuffled))) == wanted

    result = yails("predict", "model", write([({"distance_km": 1}, "walk")]))
    assert "no column" in result.stderr
    assert "'hour'" in result.stderr
    result = yails("predict", "model", write([({"colour": "red"}, "walk")]), status=1)
    assert "none of the model's features" in result.stderr
    Path("none.csv").write_text(",".join(trips[0][0]))
    assert yails("predict", "model", "none.csv").stdout == "prediction\n"


@pytest.mark.parametrize("values", [("1", "2"), (True, False), ("true", "false"), ("NA", "EU")])
def test_predict_reads_cells_as_the_model_learned_them(yails, write, values):
    rows = [({"a": values[0]}, 10), ({"a": values[1]}, 5)]
    learned(rows * 50)[0].save("model")
    assert predictions(yails("predict", "model", write(rows))) == ["10", "5"]


def test_ids_too_rare_to_be_listed_stay_the_text_that_the_model_learned(yails, write):
    rows = [({"card": str(7000 + n)}, "ok" if n % 10 else "fraud") for n in range(500)]
    model, _ = learned(rows * 3)
    model.save("model")
    result = yails("predict", "model", write(rows[:20]))
    assert predictions(result) == [model.predict_one(x) for x, _ in rows[:20]]
    assert "fraud" in predictions(result) and not result.stderr


@pytest.mark.parametrize(
    ("classes", "spellings"), [((False, True), ("FALSE", "TRUE")), ((0, 1), ("0.0", "1.0"))]
)
def test_a_label_as_a_spreadsheet_or_pandas_writes_it_is_the_models(
    evaluate, write, classes, spellings
):
    learned([({"a": a}, label) for a, label in enumerate(classes)] * 50)[0].save("start")
    path = write([({"a": a}, label) for a, label in enumerate(spellings)])
    assert evaluate(path, "--from", "start")["accuracy"] == 1


def test_predict_copies_any_value_and_says_which_rows_get_no_answer(yails):
    learned([({"a": 1}, "p")])[0].save("model")
    path = write_lines([{"id": 2**70, "tags": {"new": None}, "a": 1}])
    keep = ("--keep", "id", "--keep", "tags", "--keep", "ID")
    (row,) = table(yails("predict", "model", path, *keep))
    assert row == {"id": str(2**70), "tags": '{"new":null}', "prediction": "p"}
    assert json.loads(yails("predict", "model", path, *keep, "--json").stdout)["id"] == 2**70

    pd.DataFrame({"id": [], "a": []}).to_parquet("none.parquet")
    assert yails("predict", "model", "none.parquet", "--keep", "id").stdout == "id,prediction\n"
    pd.DataFrame({"a": [1, None]}).to_csv("gap.csv", index=False)
    assert "get no answer" in yails("predict", "model", "gap.csv").stderr


def test_labels_come_out_as_written_and_stay_text(yails, evaluate, write):
    labels = ["yes", "01", "1", "1.0", "-1", "+", 'a,"b"', "[bold]é", "\x1b[31mred", "=1+1"]
    rows = [({"a": f"v{i}"}, label) for i, label in enumerate(labels)]
    evaluate(write(rows * 40))
    path = write(rows)
    lines = yails("predict", "model", path, "--json").stdout.splitlines()
    assert [json.loads(line)["prediction"] for line in lines] == labels
    result = yails("predict", "model", path)
    assert predictions(result) == [*labels[:-1], "'=1+1"]
    assert "formula" in result.stderr
    listing = yails("rules", "model", "--all").stdout
    assert "[bold]é" in listing
    assert "\x1b" not in listing


def test_rules_lists_the_models_own_rules(yails, trips):
    model, _ = learned(trips)
    model.save("model")
    listed = json.loads(yails("rules", "model", "--json").stdout)
    assert [rule["text"] for rule in listed["foreground"]] == list(map(str, model.foreground))
    assert [rule["id"] for rule in listed["background"]] == [rule.id for rule in model.background]

    def printed(*options):
        lines = yails("rules", "model", *options).stdout.splitlines()
        return [line[line.index("IF ") :] for line in lines if "IF " in line]

    premises = [str(rule).partition(" THEN ")[0] for rule in model.foreground]
    assert printed() == premises
    assert printed("--all") == premises + list(map(str, model.background))
    assert printed("--distill") == list(map(str, model.distill().rules))


def test_a_model_that_has_learned_nothing(yails, write, trips):
    YAILSClassifier().save("model")
    assert predictions(yails("predict", "model", write(trips[:2]))) == ["", ""]
    assert "Foreground: 0 rules" in yails("rules", "model").stdout
    assert "0 rules" in yails("rules", "model", "--distill").stdout


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-9], lambda data: data[:99] + b"?" + data[99:], lambda data: b"a,b\n"],
    ids=["cut short", "altered", "no model"],
)
def test_a_damaged_model_file_is_an_error(yails, write, trips, damage):
    Path("model").write_bytes(damage(learned(trips[:50])[0].to_bytes()))
    assert "cannot load the model" in yails("rules", "model", status=1).stderr
    assert "cannot load the model" in yails("predict", "model", write(trips[:2]), status=1).stderr


START = dt.datetime(2024, 1, 1)
# Each case: rows, options, and the last rows, which the saved model must then get right.
HARD = {
    "three plateaus, few rules": (
        [({"a": a}, y) for a, y in [(1, 10), (2, 5), (3, 15)] for _ in range(50)],
        ("--param", "max_rules=4"),
        [({"a": 1}, 10)],
    ),
    "unknown at first": (
        [({"a": None}, i % 2) for i in range(300)]
        + [({"a": i % 8}, int(i % 8 > 3)) for i in range(600)],
        (),
        [({"a": 0.5}, 0), ({"a": 6.5}, 1)],
    ),
    "numbers and text in one column": (
        [({"days": 21}, "soon"), ({"days": 90}, "late"), ({"days": "n/a"}, "never")] * 60,
        (),
        [({"days": "21"}, "soon"), ({"days": "n/a"}, "never")],
    ),
    "nominal codes": (
        [({"a": code}, f"c{code}") for code in (-3, 0, 15, 10**12)] * 50,
        ("--nominal", "a"),
        [({"a": 10**12}, f"c{10**12}"), ({"a": -3}, "c-3")],
    ),
    "extremes and a constant": (
        [({"a": a, "b": 1}, a > 0) for a in (1e308, -1e308, math.inf, -math.inf)] * 50,
        (),
        [({"a": math.inf, "b": 1}, True), ({"a": -1e308, "b": 1}, False)],
    ),
    "epoch seconds": (
        [({"t": 1_700_000_000 + i}, i) for i in (0, 1)] * 50,
        (),
        [({"t": 1_700_000_000 + i}, i) for i in (0, 1)],
    ),
    "timestamps a second apart": (
        [({"t": START + dt.timedelta(seconds=i)}, i) for i in (0, 1)] * 50,
        (),
        [({"t": START + dt.timedelta(seconds=i)}, i) for i in (0, 1)],
    ),
    "close bounds": (
        [({"a": a}, i) for i, a in enumerate((-0.0, 1e-9, 1.00001, 1.00002))] * 60,
        (),
        [({"a": a}, i) for i, a in enumerate((0.0, 1e-9, 1.00001, 1.00002))],
    ),
    "rare class": (
        [({"a": i % 100}, i % 100 == 99) for i in range(3000)],
        (),
        [({"a": 99}, True), ({"a": 50}, False)],
    ),
    "a new id in every row": (
        [({"id": f"u{i}", "a": i % 8}, i % 8 > 3) for i in range(2000)],
        (),
        [({"id": "new", "a": 7}, True), ({"id": "new", "a": 0}, False)],
    ),
    "least capacity": (
        [({"a": 1}, "only")] * 20,
        ("--param", "window=1", "--param", "max_rules=1", "--param", "max_conditions=1"),
        [({"a": 1}, "only")],
    ),
}


@pytest.mark.parametrize("case", HARD)
def test_hard_input(yails, evaluate, write, case):
    rows, options, checks = HARD[case]
    assert evaluate(write(rows), *options)["n"] == len(rows)
    assert predictions(yails("predict", "model", write(checks))) == [str(y) for _, y in checks]


def test_three_hundred_classes(evaluate, write):
    labels = [f"{i:03}" for i in range(300)]
    evaluate(write([({"a": int(label)}, label) for label in labels] * 3))
    assert list(YAILSClassifier.load("model").predict_proba_one({"a": 1})) == labels


def test_an_id_for_a_label_is_refused(yails, write):
    path = write([({"a": 1}, i) for i in range(5000)])
    result = yails("evaluate", path, "--label", "class", status=1)
    assert "more than 4,096 different labels" in result.stderr


def write_lines(objects):
    Path("data.jsonl").write_text("".join(json.dumps(row) + "\n" for row in objects))
    return "data.jsonl"


def test_a_new_feature_name_in_every_row(evaluate):
    rows = ({f"word{i}": 1, "a": i % 8, "class": i % 8 > 3} for i in range(5000))
    assert evaluate(write_lines(rows))["accuracy"] > 0.95


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"days": [21], "class": 1}, "line 2: 'days' is a list"),
        ({"days": 21, "class": [1]}, "line 2: the label is not text"),
        ({"days": 21, "class": True}, "line 2: the labels true and 1 would be one class"),
    ],
)
def test_a_bad_row_is_named_and_no_model_is_saved(yails, bad, message):
    path = write_lines([{"days": 21, "class": 1}, bad])
    result = yails("evaluate", path, "--label", "class", "--save", "model", status=1)
    assert message in result.stderr
    assert not Path("model").exists()


def test_the_labels_1_and_text_1_are_kept_apart(evaluate):
    report = evaluate(write_lines([{"a": 1, "class": 1}, {"a": 2, "class": "1"}]))
    assert [item["label"] for item in report["classes"]] == [1, "1"]


def test_too_many_columns_are_refused(yails, write):
    path = write([(dict.fromkeys(map(str, range(4097)), 1), "a")])
    assert "4096" in yails("evaluate", path, "--label", "class", status=1).stderr


def test_a_model_that_would_not_load_replaces_no_file(yails, evaluate, write, trips, monkeypatch):
    evaluate(write(trips))
    good, dump = Path("model").read_bytes(), YAILSClassifier._dump
    monkeypatch.setattr(YAILSClassifier, "_dump", lambda model: (dump(model)[0], {}))
    for command in (
        ("evaluate", "data.csv", "--label", "class", "--save", "model"),
        ("rule", "add", "model", "IF weather = snow THEN bus"),
    ):
        assert "is left as it was" in yails(*command, status=1).stderr
    assert [path.read_bytes() for path in Path().glob("model*")] == [good]
