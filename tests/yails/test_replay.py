"""Events and experts' changes give the same model, whenever it is saved and loaded."""

import contextlib
import random

import pytest

from yails_stream import InputError, YAILSClassifier

SETTINGS = [
    {},
    {"window": 40, "max_rules": 24},
    {"window": 64, "min_reliability": 0},
    {"window": 8, "max_conditions": 2, "promote_on": "predict"},
]
TEXTS = [
    "IF shop in {s1, s2, s70} AND amount >= 0.5 THEN 1",
    'IF note contains "w3" AND note does not contain "w4" THEN 2',
    'IF city contains "c1" THEN 0',
    "IF later > 0.9 THEN 7",
    "IF k5 > 0 THEN 1",
]


def event(rng, step):
    season, shop = step // 900 % 2, int(rng.paretovariate(0.5)) % 200
    x = {
        "shop": f"s{shop}",
        "amount": rng.choice([rng.random()] * 9 + [None]),
        "city": rng.choice(["c1", "c2", "12", 3 if step > 700 else True]),
        "note": " ".join(f"w{rng.randrange(30)}" for _ in range(rng.randrange(5))),
        "day": f"2024-01-{rng.randrange(1, 29):02}",
    }
    if 1200 < step < 1700:
        x |= {f"k{int(rng.paretovariate(0.4)) % 300}": 1 for _ in range(5)} | {
            "later": rng.random()
        }
    label = (shop % 3 + season * 2 + ((x["amount"] or 0) > 0.7)) % 4
    return x, label if rng.random() < 0.97 else rng.randrange(4 + step // 300)


def change(rng, model):
    """Draw one of the things that a person may do."""
    rules = model.foreground + model.best_background(40)
    rule_id, text = rng.choice(rules).id if rules else 0, rng.choice(TEXTS)
    forgotten = rng.choice(
        [("shop", "s1"), ("shop", "s3"), ("note", "w3"), ("city", "c2"), ("k2", 1)]
    )
    calls = [("add_rule", text), ("forget", *forgotten), ("allow_feature", "city")]
    calls += [
        ("ban_feature", rng.choice(["city", "k1"])),
        ("mutate", {"costs": {1: rng.random() + 1}}),
    ]
    by_id = [(name, rule_id) for name in ("pin", "remove_rule", "ban_rule", "promote")]
    return rng.choice([*calls, *by_id, ("edit_rule", rule_id, text)] if rules else calls)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("params", SETTINGS)
def test_a_reloaded_model_follows_one_that_never_stopped(params, seed):
    rng = random.Random(seed)
    steady, reloaded = (YAILSClassifier(text_attributes=["note"], **params) for _ in range(2))
    for step in range(3000):
        (x, y), w = event(rng, step), rng.choice([1.0, 1.0, 0.3, 8.0])
        assert steady.answer_then_learn_one(x, y, w=w) == reloaded.answer_then_learn_one(x, y, w=w)
        if step % 150 == 149:
            name, *arguments = change(rng, steady)
            for model in (steady, reloaded):
                with contextlib.suppress(InputError):
                    getattr(model, name)(*arguments)
            assert reloaded.to_bytes() == steady.to_bytes()
            reloaded = YAILSClassifier.from_bytes(reloaded.to_bytes())
            assert reloaded.to_bytes() == steady.to_bytes(), name
            explanation = steady.explain_one(x)
            assert not any(
                part.failed for part in explanation.contributions if part.matching_score == 1
            )
