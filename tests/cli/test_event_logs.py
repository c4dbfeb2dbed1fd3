"""From a raw log to a scorecard and to scored new events, as the library would."""

import datetime as dt
import json
import random
from pathlib import Path

import pandas as pd
import pytest
from river import stream
from sklearn.metrics import log_loss

from yails_stream import ProfiledClassifier, Profiles, YAILSClassifier

LOG = ("--time", "TS", "--entity", "card", "--entity", "shop", "--amount", "amount")
PROFILES = {"time": "ts", "entities": ["card", "shop"], "amounts": ["amount"]}


def payments(n=1500):
    """An hour apart. Each shop in turn is taken over for ten days."""
    rng = random.Random(0)
    for hour in range(n):
        ts, shop = dt.datetime(2024, 1, 1) + dt.timedelta(hours=hour), rng.randrange(8)
        x = {"ts": ts.isoformat(), "card": f"0{rng.randrange(30)}", "shop": shop}
        yield x | {"amount": rng.randrange(99) + 0.5}, "fraud" if shop == hour // 240 else "ok"


EVENTS = list(payments())
PAST, LATER = EVENTS[:1200], EVENTS[1200:]


def new_model():
    return YAILSClassifier(nominal_attributes=PROFILES["entities"])


def backfilled(rows, **params):
    profiles, model = Profiles(**PROFILES, **params), new_model()
    frame, y = pd.DataFrame([x for x, _ in rows]), [y for _, y in rows]
    model.predict_then_learn_many(profiles.observe_many(frame, y, label_delay="1d"), y)
    return profiles, model


def test_the_scores_are_those_of_rivers_loop_with_late_labels(evaluate, write):
    model, asked = ProfiledClassifier(Profiles(**PROFILES), new_model()), {}
    moments = (lambda x: dt.datetime.fromisoformat(x["ts"])), dt.timedelta(days=1)
    for at, x, y in stream.simulate_qa(PAST, *moments):
        if y is None:
            asked[at] = model.predict_proba_one(x).get("fraud", 0.0)
        else:
            model.learn_one(x, y)
    report = evaluate(write(PAST), *LOG, "--delay", "1d")
    truths, chances = [y == "fraud" for _, y in PAST[24:]], list(asked.values())[24:]
    assert (report["n"], report["delay"]) == (len(PAST), "1d")
    assert report["log_loss"] == pytest.approx(log_loss(truths, chances), rel=1e-6)
    assert ProfiledClassifier.load("model").classifier.to_bytes() == model.classifier.to_bytes()


@pytest.mark.parametrize("name", ["log.csv", "log.parquet", "log.jsonl"])
def test_new_events_get_the_librarys_scores(yails, evaluate, write, name):
    past = [(x, None if at % 10 == 0 else y) for at, (x, y) in enumerate(PAST)]
    pd.read_csv(write(past, "log.csv"), dtype={"card": str}, parse_dates=["ts"]).to_parquet(
        "log.parquet"
    )
    Path("log.jsonl").write_text("\n".join(json.dumps(x | {"class": y}) for x, y in past))
    options = ("--delay", "24h", "--profile", "spans=1d,7d", "--profile", "timezone=Asia/Tokyo")
    assert evaluate(name, *LOG, *options)["unlabelled"] == 120

    profiles, model = backfilled(past, spans=["1d", "7d"], timezone="Asia/Tokyo")
    answers = [model.answer_one(profiles.observe_one(x)) for x, _ in LATER]
    result = yails("predict", "model", write(LATER), "--explain", "--json")
    found = [json.loads(line) for line in result.stdout.splitlines()]
    assert [each["probability"] for each in found] == [a.probabilities[a.label] for a in answers]
    assert not result.stderr
    assert "counts twice" in yails("predict", "model", name).stderr


def test_a_saved_model_goes_on_with_its_profiles(yails, evaluate, write):
    evaluate(write(PAST), *LOG, "--delay", "1d")
    profiles, model = backfilled(PAST)
    frame, y = pd.DataFrame([x for x, _ in LATER]), [y for _, y in LATER]
    expected = model.freeze().validate(profiles.observe_many(frame, y, label_delay="1d"), y)
    checked = yails("rules", "model", "--validate", write(LATER), "--label", "class", "--json")
    found = [rule["n_matched"] for rule in json.loads(checked.stdout)["rules"]]
    assert found == expected["n_matched"].tolist()
    listing, sql = yails("rules", "model").stdout, yails("rules", "model", "--sql").stdout
    defined = profiles.definitions_in(model.freeze().rules)
    assert any(name.startswith("shop.fraud_rate_") for name in defined)
    for name, definition in defined.items():
        assert f"{name}: {definition}" in listing and f'-- "{name}"' in sql

    assert evaluate("data.csv", "--from", "model")["delay"] == "1d"
    yails("rule", "add", "model", "IF card.count_1h > 5 THEN fraud")
    assert ProfiledClassifier.load("model").profiles.to_bytes() == profiles.to_bytes()
    assert "profiles" in yails("forget", "model", "card", "07").stdout
    assert ProfiledClassifier.load("model").profiles.forget("card", "07") == 0
    no_card = write([({"ts": x["ts"], "shop": 1, "amount": 5}, y) for x, y in LATER])
    assert "no column 'card'" in yails("predict", "model", no_card, status=1).stderr


def test_a_rule_on_an_id_needs_the_ids_kept(yails, evaluate, write):
    block = "IF shop = 3 THEN blocked"
    evaluate(write(PAST), *LOG)
    other = yails("rule", "add", "model", "IF amount > 98 THEN fraud").stdout.split()[0]
    before = Path("model").read_bytes()
    for command in ("preview", "model"), ("add", "model"), ("edit", "model", other):
        refused = yails("rule", *command, block, status=1).stderr
        assert "'shop' never reaches the model" in refused and "--profile keep_ids=true" in refused
        assert "misspelt" not in refused
    assert Path("model").read_bytes() == before

    model = ProfiledClassifier.load("model")
    banned = model.classifier.add_rule(block).id
    model.classifier.ban_rule(banned)
    model.save("model")
    assert "keep_ids" in yails("rule", "allow", "model", banned, status=1).stderr

    evaluate("data.csv", *LOG, "--profile", "keep_ids=true")
    yails("rule", "add", "model", block)
    answers = yails("predict", "model", write(LATER)).stdout.split()[1:]
    assert [answer == "blocked" for answer in answers] == [x["shop"] == 3 for x, _ in LATER]


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl"])
def test_ids_that_the_model_never_sees_get_no_note_and_are_copied_and_forgotten(yails, write, name):
    def written(rows):
        rows = [({"ts": x["ts"], "shop_id": 500 + x["shop"]}, y) for x, y in rows]
        write(rows, "log.csv")
        Path("log.jsonl").write_text("\n".join(json.dumps(x | {"class": y}) for x, y in rows))
        return [x for x, _ in rows]

    written(PAST)
    options = ("--time", "ts", "--entity", "shop_id", "--delay", "1d", "--save", "model")
    assert "Note" not in yails("evaluate", name, "--label", "class", *options).stderr
    events = written(LATER)
    result = yails("predict", "model", name, "--keep", "shop_id", "--keep", "ts")
    copied = [line.split(",")[:2] for line in result.stdout.splitlines()[1:]]
    assert (copied, result.stderr) == ([[str(x["shop_id"]), x["ts"]] for x in events], "")

    assert "out of 1 profile" in yails("forget", "model", "shop_id", 504).stdout
    profiles = ProfiledClassifier.load("model").profiles
    x = profiles.observe_one({"ts": LATER[48][0]["ts"], "shop_id": 504})  # every label is due
    assert (x["shop_id.count_30d"], x["shop_id.fraud_count_30d"]) == (0, 0)


def test_a_delay_in_time_needs_no_profiles(evaluate, write):
    in_time = evaluate(write(PAST), "--time", "ts", "--delay", "90m")
    in_rows = evaluate("data.csv", "--delay", 1)
    assert in_time["n"] == in_rows["n"] and set(in_time["features"]) == set(PAST[0][0])
    # The second row is within 90 minutes, so only the delay in rows scores it, as wrong.
    assert in_time["accuracy"] * 1198 == pytest.approx(in_rows["accuracy"] * 1199)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (PAST, ("--entity", "card"), "--entity needs --time"),
        (PAST, ("--delay", "7d"), "needs --time"),
        (PAST, (*LOG, "--delay", "7"), "as a span of time"),
        (PAST, (*LOG, "--delay", "99w"), "as long as the file"),
        (PAST, (*LOG, "--ignore", "card"), "no rule tests the time or an entity"),
        (PAST, (*LOG, "--profile", "timezone=Mars"), "such as Europe/Lisbon"),
        (PAST[::-1], LOG, "Sort the file"),
        ([*PAST[:2], (PAST[2][0] | {"ts": "noon"}, "ok")], LOG, "row 3: 'ts' is 'noon'"),
    ],
)
def test_a_mistake_is_named(yails, write, rows, options, message):
    assert message in yails("evaluate", write(rows), "--label", "class", *options, status=1).stderr
