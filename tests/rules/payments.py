"""A made-up log of payments, with ids, dates, text, unknown values and a rare class."""

import datetime as dt
import random

from yails_stream import YAILSClassifier

START = dt.datetime(2024, 1, 1, tzinfo=dt.UTC)
COUNTRIES = ("XX", "FR", "DE", "Côte d'Ivoire")
WORDS = ("card", "Gift", "rent", "thanks", "invoice", "été", "order", "monthly", "fee", "taxi")
BAD_MERCHANTS = frozenset(f'Shop "{number}"' for number in range(0, 300, 30))

CONCEPTS = (
    lambda x: x["merchant"] in BAD_MERCHANTS or "URGENT" in x["note"],
    lambda x: x["amount"] > 800 and x["sex"] == "m",
    lambda x: x["country"] == "DE" and not x["vip"],
)


def payments(n_rows, seed=0, span=None):
    """Yield rows and labels. The kind of fraud changes every `span` rows."""
    rng = random.Random(seed)
    for number in range(n_rows):
        x = {
            "amount": round(rng.uniform(0, 1000), 2),
            "country": rng.choice(COUNTRIES),
            "merchant": f'Shop "{rng.randrange(300)}"',
            "email": f"customer{rng.randrange(10**9)}@shop.example",
            "sex": rng.choice("fm"),
            "vip": rng.random() < 0.5,
            "signed up": START + dt.timedelta(seconds=rng.randrange(10**7)),
            "note": " ".join(rng.sample(WORDS, 3)) + (", URGENT!" if rng.random() < 0.03 else ""),
        }
        is_fraud = CONCEPTS[number // (span or n_rows) % len(CONCEPTS)](x)
        if rng.random() < 0.05:
            x[rng.choice(list(x))] = None
        yield x, "fraud" if is_fraud else "ok"


def new_model(**params):
    return YAILSClassifier(text_attributes=["note"], **params)


def teach(model, examples):
    for x, y in examples:
        model.learn_one(x, y)
    return model


def queries(n_rows=300):
    return [x for x, _ in payments(n_rows, seed=99)]
