"""Seeded events, and the model that the library makes of them."""

import random

from yails_stream import YAILSClassifier


def make_events(n, *, seed=0, ids=None):
    """Eight features and a noisy label. With `ids`, each event's id starts with that text."""
    chance = random.Random(seed)
    events = []
    for i in range(n):
        x = {name: round(chance.random(), 4) for name in "abcdefg"}
        x["sky"] = chance.choice(["sun", "cloud", "rain"])
        is_up = x["a"] + x["b"] > 1 if x["sky"] != "rain" else x["c"] > 0.7
        event = {"features": x, "label": "up" if is_up != (chance.random() < 0.05) else "down"}
        events.append(event if ids is None else {**event, "id": f"{ids}{i}"})
    return events


def library_model(events, **params):
    model = YAILSClassifier(**params)
    for event in events:
        model.learn_one(event["features"], event["label"], w=event.get("weight", 1.0))
    return model


async def ask(api, events, model="default"):
    """Query each event under its id."""
    queries = [{"features": event["features"], "id": event["id"]} for event in events]
    return (await api.call("predict-batch", model=model, queries=queries))["predictions"]


def labels_of(events):
    return [{"id": event["id"], "label": event["label"]} for event in events]
