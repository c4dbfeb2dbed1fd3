"""The documented definitions, worked out from the whole history each time; and a log to try."""

import datetime as dt
import random

HOUR, DAY, START = 3_600, 86_400, 1_700_000_000
SPANS = {"1h": HOUR, "1d": DAY, "7d": 7 * DAY, "30d": 30 * DAY}
ENTITIES = ["user", "card", "merchant"]


def make_log(n, seed=0, gap=6 * HOUR):
    """Events a little out of order, some repeated or with gaps. Amounts add up exactly."""
    draw, now, log = random.Random(seed), START, []
    while len(log) < n:
        now += draw.choice([0, HOUR, draw.randrange(2 * gap), draw.randrange(2 * gap)])
        event = {
            "ts": now - draw.choice([0, 0, 0, draw.randrange(4 * gap)]),
            "user": f"u{draw.randrange(8)}",
            "card": draw.randrange(20),
            "merchant": f"m{draw.randrange(3)}",
            "amount": draw.randrange(-40, 400) / 4,
        }
        event = {name: None if draw.random() < 0.04 else value for name, value in event.items()}
        log += [(event, "fraud" if draw.random() < 0.15 else "ok")] * draw.choice([1] * 9 + [2])
    return log[:n]


def features(event, seen, labelled):
    """Return the features that are known, given the events and (event, label) pairs so far."""
    now = event["ts"]
    if now is None:
        return {}
    moment = dt.datetime.fromtimestamp(now, dt.UTC)
    x = {"ts.hour": moment.hour, "ts.weekday": moment.weekday()}
    for entity in ENTITIES:
        if event[entity] is None:
            continue
        own = [e for e in seen if e[entity] == event[entity] and e["ts"] is not None]
        labels = [
            (e["ts"], y == "fraud")
            for e, y in labelled
            if e[entity] == event[entity] and e["ts"] is not None and e["ts"] <= now
        ]
        found = _of_events(event, [e for e in own if e["ts"] <= now]) | _of_labels(labels)
        for other in set(ENTITIES) - {entity}:
            dates = {e[other]: e["ts"] for e in own if e[other] is not None}
            found[f"distinct_{other}_30d"] = sum(now - 30 * DAY < t <= now for t in dates.values())
            if event[other] is not None:
                found[f"new_{other}"] = event[other] not in dates
        x |= {f"{entity}.{name}": value for name, value in found.items()}
    return x


def _of_events(event, earlier):
    now, x = event["ts"], {}
    for name, span in SPANS.items():
        within = [e for e in earlier if e["ts"] > now - span]
        x[f"count_{name}"] = len(within)
        x[f"amount_sum_{name}"] = sum(e["amount"] or 0 for e in within)
    if earlier:
        x["seconds_since_last"] = now - max(e["ts"] for e in earlier)
        x["seconds_since_first"] = now - min(e["ts"] for e in earlier)
    amounts = [e["amount"] for e in earlier if e["amount"] is not None]
    if sum(amounts) > 0 and event["amount"] is not None:
        x["amount_over_usual"] = event["amount"] / (sum(amounts) / len(amounts))
    return x


def _of_labels(labels):
    x = {"fraud_count_30d": 0}
    if not labels:
        return x
    latest = max(labels)[0]
    for name, span in SPANS.items():
        within = [(time, is_fraud) for time, is_fraud in labels if time > latest - span]
        frauds = [time for time, is_fraud in within if is_fraud]
        x[f"fraud_rate_{name}"] = len(frauds) / len(within)
    return x | {"fraud_count_30d": len(frauds)}


def live(profiles, log, delay):
    """Yield each event with its features and the labels so far. Each comes `delay` late."""
    waiting, labelled = [], []
    for event, label in log:
        if event["ts"] is not None:
            waiting.sort(key=lambda pair: pair[0]["ts"])
            while waiting and waiting[0][0]["ts"] + delay <= event["ts"]:
                labelled.append(waiting.pop(0))
                profiles.label_one(*labelled[-1])
            waiting.append((event, label))
        yield event, profiles.observe_one(event), labelled
