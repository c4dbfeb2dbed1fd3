"""Each feature is what its definition says, on ordinary and on awkward events."""

import datetime as dt
import decimal
import json
import math

import numpy as np
import pandas as pd
import pytest

from tests.profiles import plain
from tests.profiles.plain import DAY, HOUR, START
from yails_stream import InputError, Profiles


def new(**options):
    return Profiles(time="ts", entities=["user", "card"], amounts=["amount"], **options)


def at(seconds=0, **values):
    return {"ts": START + seconds, "user": "ann", "card": "c1", "amount": 10.0, **values}


@pytest.mark.parametrize(("seed", "delay"), [(0, 0), (1, 7 * DAY), (2, 45 * DAY)])
def test_features_are_those_of_the_plain_version(seed, delay):
    profiles, seen = Profiles("ts", plain.ENTITIES, ["amount"], keep_ids=True), []
    for event, x, labelled in plain.live(profiles, plain.make_log(1_200, seed), delay):
        unknown = dict.fromkeys(profiles.definitions)
        assert x == event | unknown | plain.features(event, seen, labelled)
        seen.append(event)


def test_spans_amounts_and_the_label_give_the_names():
    spans = [dt.timedelta(days=14), "1.5h", 30]
    profiles = Profiles("t", ["ip"], ["a", "b"], spans=spans, positive="bot")
    profiles.observe_one({"t": 0, "ip": 1, "a": 2, "b": 5})
    profiles.label_one({"t": 0, "ip": 1}, "bot")
    x = profiles.observe_one({"t": 30, "ip": 1, "a": 4, "b": 5})
    assert (x["ip.count_30s"], x["ip.count_90m"], x["ip.bot_rate_14d"]) == (0, 1, 1)
    assert (x["ip.a_sum_14d"], x["ip.b_sum_14d"], x["ip.a_over_usual"]) == (2, 5, 2)
    assert Profiles(**json.loads(json.dumps(profiles.params))).definitions == profiles.definitions


@pytest.mark.parametrize(
    "time",
    [
        "2023-11-14T22:13:20Z",
        "2023-11-14 22:13:20",
        "2023-11-15T00:13:20+02:00",
        dt.datetime(2023, 11, 14, 22, 13, 20),
        pd.Timestamp("2023-11-14 17:13:20", tz="America/New_York"),
        np.datetime64("2023-11-14T22:13:20"),
        str(START),
        *(START * ticks for ticks in (1, 1.0, 10**3, 10**6, 10**9)),
    ],
)
def test_a_time_is_read_in_any_form(time):
    profiles = new()
    profiles.observe_one(at(-60))
    x = profiles.observe_one(at(ts=time))
    assert (x["user.seconds_since_last"], x["ts.hour"], x["ts.weekday"]) == (60, 22, 1)


def test_the_hour_follows_daylight_saving_and_spans_do_not():
    profiles = new(timezone="Europe/Berlin")
    before = profiles.observe_one(at(ts="2024-03-31T00:45Z"))
    after = profiles.observe_one(at(ts="2024-03-31T01:15Z"))
    assert (before["ts.hour"], after["ts.hour"], after["user.count_1h"]) == (1, 3, 1)
    assert profiles.observe_one(at(ts="9999-12-31T23:59Z"))["ts.hour"] is None


def test_spellings_of_one_entity():
    profiles = new()
    same = [17, "17", 17.0, np.int32(17), decimal.Decimal(17)]
    assert [profiles.observe_one(at(user=u))["user.count_1h"] for u in same] == [0, 1, 2, 3, 4]
    others = ["017", 2**60, 2**60 + 1, "\ud800", "c1"]
    assert [profiles.observe_one(at(user=u))["user.count_1h"] for u in others] == [0] * 5
    for missing in (None, "", math.nan, pd.NA):
        assert profiles.observe_one(at(user=missing))["user.count_1h"] is None


@pytest.mark.parametrize("amount", [None, math.nan, math.inf, -math.inf, 1e308, "n/a", ""])
def test_an_amount_that_cannot_be_added_is_left_out(amount):
    profiles = new()
    profiles.observe_one(at(amount="12.5"))
    assert profiles.observe_one(at(amount=amount))["user.amount_over_usual"] is None
    x = profiles.observe_one(at(amount=25))
    assert (x["user.count_1h"], x["user.amount_sum_1h"]) == (2, 12.5)
    assert x["user.amount_over_usual"] == 2


@pytest.mark.parametrize(
    "bad",
    [
        *({"ts": time} for time in ("yesterday", "08:30", True, math.inf)),
        {"card": [1]},
        {"amount": set()},
        {"user.count_1h": 0},
    ],
)
def test_a_bad_event_is_refused_and_changes_nothing(bad):
    profiles = new()
    for call in (profiles.check_one, profiles.peek_one, profiles.observe_one):
        with pytest.raises(InputError) as caught:
            call(at(**bad))
        assert [caught.value.field] == list(bad)
    assert profiles.to_bytes() == new().to_bytes()


@pytest.mark.parametrize(
    "bad",
    [
        {"entities": "user"},
        {"entities": []},
        {"entities": ["user", "ts"]},
        {"entities": ["user", "user.count_1h"]},
        {"time": None},
        *({"spans": spans} for spans in ("1h", [], ["soon"], [0.5], [-1])),
        *({"timezone": zone} for zone in ("Mars/Olympus", "", None)),
        {"max_megabytes": 0},
    ],
)
def test_bad_parameters_are_refused(bad):
    with pytest.raises((TypeError, ValueError), match=f"{next(iter(bad))}|rename"):
        Profiles(**{"time": "ts", "entities": ["user"], **bad})


@pytest.mark.parametrize(("rare", "usual"), [(1, 0), (False, True), ("chargeback", "paid")])
@pytest.mark.parametrize("rare_first", [True, False])
def test_the_rare_label_is_found_in_any_order(rare, usual, rare_first):
    profiles, labels = new(), [rare] * 10 + [usual] * 90
    for second, label in enumerate(labels if rare_first else labels[::-1]):
        profiles.label_one(at(second), label)
    assert profiles.observe_one(at(7 * DAY))["user.fraud_rate_1d"] == 0.1


def test_fraud_is_counted_even_where_it_is_common():
    profiles = new()
    for label in ["ok", "refund", *["fraud"] * 8]:
        profiles.label_one(at(), label)
    assert profiles.observe_one(at())["user.fraud_rate_1d"] == 0.8


@pytest.mark.parametrize("delay", [None, "1d"])
def test_a_corrected_label_is_as_if_it_had_been_right(delay):
    corrected, right = new(), new()
    for profiles, label in ((corrected, "ok"), (right, "fraud")):
        profiles.label_one(at(), "ok", delay=delay)
        profiles.label_one(at(1), label, delay=delay)
    corrected.relabel_one(at(1), "ok", "fraud")
    assert corrected.to_bytes() == right.to_bytes()


@pytest.mark.parametrize("broken", ["2999-01-01", "1970-01-01"])
def test_a_broken_clock_harms_no_other_event(broken):
    harmed, spared = new(), new()
    for hour in range(0, 2_000, 10):
        if hour == 1_500:
            harmed.observe_one(at(ts=broken, amount=None))
        x, expected = harmed.observe_one(at(hour * HOUR)), spared.observe_one(at(hour * HOUR))
        moved = [name for name in x if x[name] != expected[name]]
        assert [
            name for name in moved if not name.endswith("first") and "distinct" not in name
        ] == []
        for profiles in (harmed, spared):
            profiles.label_one(at(hour * HOUR), "ok" if hour % 70 else "fraud", delay="7d")


def test_a_hot_entity_stays_small_and_nearly_exact():
    profiles = new()
    times = np.random.default_rng(0).exponential(100, 40_000).cumsum().round()
    spans = np.array(list(plain.SPANS.values()))
    for n, time in enumerate(times):
        x = profiles.observe_one(at(time, card=None))
        profiles.label_one(at(time, card=None), "ok")
        if n % 50 == 0:
            exact = n - np.searchsorted(times, time - spans, "right")
            counts = np.array([x[f"user.count_{span}"] for span in plain.SPANS])
            assert np.all((exact <= counts) & (counts <= 1.07 * exact))
    assert profiles.memory_used < 17_000
    assert x["user.seconds_since_first"] == times[-1] - times[0]


def test_distinct_values_stop_at_the_latest_hundred():
    profiles = new()
    for card in range(150):
        profiles.observe_one(at(card=card))
    old, recent = profiles.peek_one(at(card=49)), profiles.peek_one(at(card=50))
    assert (old["user.distinct_card_30d"], old["user.new_card"]) == (100, 1)
    assert recent["user.new_card"] == 0
