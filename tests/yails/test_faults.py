"""Inputs that once misled or broke the learner, each tried through public calls alone."""

import random

import pytest

from tests.rules.databases import SQLite
from tests.yails.streams import trained
from yails_stream import YAILSClassifier, parse_rule


def guests(n, seed):
    """Three buyers in ten have no customer id, and of those the large orders are fraud."""
    rng = random.Random(seed)
    for _ in range(n):
        customer = None if rng.random() < 0.3 else f"c{rng.randrange(100)}"
        amount = round(rng.uniform(0, 1000), 2)
        is_fraud = customer is None and amount > 500
        yield {"customer": customer, "amount": amount}, "fraud" if is_fraud else "ok"


def check_rules_print_export_and_load(model):
    examples = list(guests(300, seed=100))
    rows = [x for x, _ in examples]
    for rule in model.foreground:
        assert parse_rule(str(rule)) == (rule.conditions, rule.label)
    for x in rows:
        answer = model.explain_one(x)
        assert answer.source != "foreground" or answer.rule.matches(x)
    exported = SQLite().check(model.freeze(), rows)
    assert "fraud" in exported
    loaded = YAILSClassifier.from_bytes(model.to_bytes())
    assert sum(loaded.predict_one(x) == y for x, y in examples) > 285


@pytest.mark.parametrize("seed", range(10))
def test_guests_get_rules_that_print_and_export_in_a_model_that_loads(seed):
    check_rules_print_export_and_load(trained(guests(6000, seed)))


@pytest.mark.parametrize("seed", range(10))
def test_guests_after_customers_are_forgotten(seed):
    examples = list(guests(6000, seed))
    model = trained(examples[:1000])
    for start in range(1000, 6000, 500):
        for customer in range(start // 100, start // 100 + 5):
            model.forget("customer", f"c{customer}")
        assert all(rule.conditions for rule in model.foreground)
        trained(examples[start : start + 500], model)
    check_rules_print_export_and_load(model)
