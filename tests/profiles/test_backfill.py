"""A backfill, and River's loop, give what live traffic would have."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import base, evaluate, metrics

from tests.profiles import plain
from tests.profiles.plain import DAY
from yails_stream import InputError, ProfiledClassifier, Profiles, YAILSClassifier

KINDS = [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch, dict]


def new(**options):
    return Profiles("ts", plain.ENTITIES, ["amount"], **options)


def split(log):
    return {name: [e[name] for e, _ in log] for name in log[0][0]}, [y for _, y in log]


def column_names(X):
    return X.column_names if hasattr(X, "column_names") else list(getattr(X, "columns", X))


def derived(frame):
    return np.column_stack([np.asarray(frame[name], float) for name in new().definitions])


@pytest.fixture(scope="module")
def log():
    """So dense that the merchants' rows are merged, with amounts whose sums are rounded."""
    events = plain.make_log(3_000, gap=600)
    return [({**e, "amount": e["amount"] and e["amount"] / 3}, y) for e, y in events]


@pytest.mark.parametrize("kind", KINDS)
def test_a_backfill_is_live_traffic_bit_for_bit(kind, log):
    columns, labels = split(log)
    live = [x for _, x, _ in plain.live(new(), log, 7 * DAY)]
    frame = kind(columns)
    X = new().observe_many(frame, labels, label_delay="7d")
    assert type(X) is type(frame)
    np.testing.assert_array_equal(derived(X), derived(pd.DataFrame(live)))


def test_a_backfill_may_come_in_parts_and_be_saved_between(log):
    columns, labels = split(log)
    frame, whole, parts = pd.DataFrame(columns, index=[7] * len(log)), new(), new()
    frame["ts"] = pd.to_datetime(frame.ts, unit="s", utc=True).dt.tz_convert("Asia/Tokyo")
    expected = whole.observe_many(frame, labels, "7d")
    first = parts.observe_many(frame[:1_000], labels[:1_000], "7d")
    parts = Profiles.from_bytes(parts.to_bytes())
    assert list(parts.observe_many(frame[:0], [], "7d")) == list(expected)
    second = parts.observe_many(frame[1_000:], labels[1_000:], dt.timedelta(7))
    pd.testing.assert_frame_equal(pd.concat([first, second]), expected, check_exact=True)
    assert parts.to_bytes() == whole.to_bytes()


@pytest.mark.parametrize("delay", [None, 0])
def test_a_row_never_sees_its_own_label(delay):
    frame = {"ts": [5, 5, 5, 5], "user": ["a"] * 4}
    X = Profiles("ts", ["user"]).observe_many(frame, ["fraud", None, "ok", "ok"], delay)
    np.testing.assert_array_equal(X["user.fraud_rate_1h"], [np.nan, 1, 1, 0.5])


@pytest.mark.parametrize("kind", KINDS)
def test_the_time_and_the_entities_are_left_out(kind, log):
    profiles = new()
    X = profiles.observe_many(kind(split(log[:5])[0]))
    live = profiles.observe_one(log[0][0])
    assert column_names(X) == list(live) == ["amount", *profiles.definitions]


@pytest.mark.parametrize("kind", KINDS)
def test_an_entity_may_lie_in_a_nested_column(kind):
    cards = [{"id": 7, "brand": "x"}, {"id": 7, "brand": "y"}]
    X = Profiles("ts", ["card.id"]).observe_many(kind({"ts": [0, 1], "card": cards}))
    live = Profiles("ts", ["card.id"]).observe_one({"ts": 0, "card": cards[0]})
    assert column_names(X) == list(live)
    assert np.asarray(X["card.brand"]).tolist() == ["x", "y"]
    assert np.asarray(X["card.id.count_1h"]).tolist() == [0, 1]


def test_a_bad_row_is_named_and_nothing_is_counted():
    profiles = Profiles("ts", ["user"])
    with pytest.raises(InputError, match="'ts' in row 1"):
        profiles.observe_many({"ts": ["2024-01-01", "soon"], "user": [1, 2]})
    with pytest.raises(InputError, match="'user' is not a column"):
        profiles.observe_many({"ts": [1], "usr": [1]})
    with pytest.raises(InputError, match="2 values for 1 rows"):
        profiles.observe_many({"ts": [1], "user": [1]}, ["a", "b"])
    assert profiles.n_entities == 0


def test_a_shuffled_frame_is_warned_of(log):
    with pytest.warns(UserWarning, match="sort the frame"):
        new().observe_many(pd.DataFrame(split(log)[0]).sample(frac=1, random_state=0))


class Recorder(base.Classifier):
    def __init__(self):
        self.asked, self.learned = [], []

    def predict_proba_one(self, x):
        self.asked.append(x)
        return {"ok": 1.0}

    def learn_one(self, x, y):
        self.learned.append(x)


def test_a_late_label_learns_the_features_that_its_query_had(log):
    log = sorted((pair for pair in log if pair[0]["ts"]), key=lambda pair: pair[0]["ts"])
    model = ProfiledClassifier(new(), Recorder())
    evaluate.progressive_val_score(log, model, metrics.Accuracy(), moment="ts", delay=7 * DAY)
    live = [x for _, x, _ in plain.live(new(), log, 7 * DAY)]
    assert model.classifier.asked == model.classifier.learned == live


def test_an_event_is_counted_once_however_it_is_asked_about(log):
    model, expected = ProfiledClassifier(new(), Recorder()), new()
    for n, (event, label) in enumerate(log[:90]):
        for _ in range(n % 3):
            model.predict_one(event)
        model.learn_one(dict(event), label)
        assert model.classifier.learned[-1] == expected.observe_one(event)
        expected.label_one(event, label)


def test_a_query_that_was_given_up_is_not_counted_again():
    model = ProfiledClassifier(Profiles("ts", ["user"]), Recorder(), max_waiting=2)
    events = [{"ts": second, "user": "a"} for second in range(3)]
    for event in events:
        model.predict_one(event)
    for event in events:
        model.learn_one(event, "fraud")
    assert model.classifier.learned == model.classifier.asked[1:]
    x = model.features_one({"ts": 9, "user": "a"})
    assert (x["user.count_1h"], x["user.fraud_count_30d"]) == (3, 3)
    model.learn_one({"ts": 10, "user": "a"}, "ok")  # too new to have been given up
    assert model.classifier.learned[-1]["user.count_1h"] == 4


def test_repeats_of_one_query_count_towards_the_limit():
    model = ProfiledClassifier(Profiles("ts", ["user"]), Recorder(), max_waiting=2)
    for _ in range(5):
        model.predict_one({"ts": 0, "user": "a"})
    for _ in range(5):
        model.learn_one({"ts": 0, "user": "a"}, "ok")
    assert [x["user.count_1h"] for x in model.classifier.learned] == [3, 4]


@pytest.mark.parametrize("max_waiting", [1, 10])
def test_giving_up_a_query_from_a_broken_clock_does_not_stop_learning(max_waiting):
    model = ProfiledClassifier(Profiles("ts", ["user"]), YAILSClassifier(), max_waiting)
    for ts in "2024-03-01", "2099-01-01", "2024-03-02":
        model.predict_one({"ts": ts, "user": "a"})
    model = ProfiledClassifier.from_bytes(model.to_bytes())
    model.learn_one({"ts": "2024-03-02", "user": "a"}, "ok")
    assert model.classifier.n_learned == 0
    model.learn_one({"ts": "2024-03-03", "user": "a"}, "ok")
    assert model.classifier.n_learned == 1


def test_a_rule_on_an_id_that_the_classifier_never_sees_is_refused():
    model = ProfiledClassifier(Profiles("ts", ["user"]), YAILSClassifier())
    rule = model.add_rule("IF user.count_1h > 5 THEN fraud", note="bursts")
    with pytest.raises(InputError, match="'user' never reaches the model"):
        model.add_rule("IF user = ann THEN fraud")
    with pytest.raises(InputError, match="'ts' never reaches the model"):
        model.edit_rule(rule.id, "IF ts > 2024-03-01 THEN fraud")
    assert model.classifier.expert_rules == [rule]

    model = ProfiledClassifier(Profiles("ts", ["user"], keep_ids=True), YAILSClassifier())
    model.add_rule("IF user = ann THEN fraud")
    assert model.predict_one({"ts": 0, "user": "ann"}) == "fraud"


def test_a_model_learns_a_burst_that_no_one_row_shows():
    draw, log = np.random.default_rng(0), []
    for visit in range(3_000):
        for n in range(6 if draw.random() < 0.05 else 1):
            log.append(({"ts": visit * 1_000 + n, "user": f"u{visit % 97}"}, n >= 2))
    model = ProfiledClassifier(Profiles("ts", ["user"]), YAILSClassifier())
    assert evaluate.progressive_val_score(log, model, metrics.F1(), delay=100).get() > 0.9
    assert model.clone().profiles.n_entities == 0
    assert "entities=['user']" in repr(model.profiles)
    assert pickle.loads(pickle.dumps(model)).profiles.to_bytes() == model.profiles.to_bytes()
