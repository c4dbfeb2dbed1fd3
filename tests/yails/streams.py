"""Small seeded streams, and ways to feed them to a model."""

import random

import pandas as pd

from yails_stream import YAILSClassifier


def weather(n, seed=0, noise=0.05, unknown=0.0):
    """Play when it is mild and dry, or hot and windy; skate when it freezes."""
    rng = random.Random(seed)
    for _ in range(n):
        x = {
            "temp": round(rng.uniform(-5, 35), 1),
            "humidity": rng.randrange(20, 100),
            "outlook": rng.choice(["sunny", "overcast", "rain", "fog"]),
            "windy": rng.random() < 0.4,
        }
        mild = 15 < x["temp"] <= 28 and x["outlook"] != "rain"
        y = (
            "skate"
            if x["temp"] <= 0
            else "play"
            if mild or (x["temp"] > 28 and x["windy"])
            else "stay"
        )
        if rng.random() < noise:
            y = rng.choice(["play", "stay", "skate"])
        yield {name: None if rng.random() < unknown else value for name, value in x.items()}, y


def tickets(n, seed=0):
    """The weather, with a shop of many, a note in words, and a sparse count."""
    rng = random.Random(seed)
    for x, y in weather(n, seed, unknown=0.05):
        shop = rng.randrange(80)
        note = " ".join(rng.sample(["ice", "ball", "late", "home", "café"], 2))
        more = {"shop": f"shop {shop}", "note": note} | ({"visits": 1} if shop % 3 else {})
        yield x | more, "skate" if shop < 8 else y


def full_model():
    """A small model that has some of everything that a file can hold."""
    model = YAILSClassifier(text_attributes=["note"], costs={"skate": 1.5}, window=64, max_rules=32)
    trained(tickets(1500), model)
    model.add_rule('IF note contains "ice" AND temp < -4 THEN skate')
    model.ban_rule(model.add_rule("IF humidity > 95 THEN play").id)
    model.ban_feature("windy")
    return trained(tickets(100, seed=2), model)


def twins(n, seed=0):
    """Either of two features tells the class, so rules on one of them are redundant."""
    rng = random.Random(seed)
    for _ in range(n):
        y = rng.choice(["cat", "dog", "owl"])
        yield {"sound": f"{y} sound", "track": f"{y} track"}, y


def trained(examples, model=None):
    model = YAILSClassifier() if model is None else model
    for x, y in examples:
        model.learn_one(x, y)
    return model


def pool_rules(model):
    """The rules that the search has found."""
    pool = model._engine.state.pool
    ids = set(pool.rule_id[pool.n_conditions > 0].tolist())
    return [rule for rule in model.foreground + model.background if rule.id in ids]


def accuracy(model, examples):
    """Predict each example, then learn it."""
    hits = [model.predict_then_learn_one(x, y).label == y for x, y in examples]
    return sum(hits) / len(hits)


def as_frame(examples):
    rows, labels = zip(*examples, strict=True)
    return pd.DataFrame(rows), pd.Series(labels)
