import datetime as dt
import random
import struct

import pytest

from yails_stream import Interval, Trace, YAILSClassifier

DAY = dt.date(1990, 2, 5)
TEXT, NOMINAL = {"text_attributes": ["f"]}, {"nominal_attributes": ["f"]}


@pytest.mark.parametrize(
    ("params", "value", "holding", "others"),
    [
        (TEXT, "John Smith", ["Smith, John", "to JOHN SMITH."], ["John", "Johnny Smith"]),
        (TEXT, 17, ["order 17", 17], ["170"]),
        (TEXT, "?!", ["?!"], ["?", "hello?!"]),
        ({}, "John Smith", ["John Smith"], ["Smith, John", "john smith"]),
        ({}, "1990/2/5", [DAY, "1990-02-05T01:00+01:00", 634176000], ["1990-02-06"]),
        (NOMINAL, DAY, ["1990/2/5", "1990-02-05", DAY], ["1990-02-06", 634176000]),
        ({}, "7", [7, 7.0, "7.0", "007"], [70, "seven"]),
        (NOMINAL, 7, [7, 7.0, "7"], ["007", "7.0"]),
        (NOMINAL, "2.5", [2.5, "2.5"], [2, "2.50"]),
        (NOMINAL, 2**60, [2**60, str(2**60)], [2**60 + 1]),
        ({}, True, [True, 1], [False, "yes"]),
    ],
)
def test_a_trace_is_in_just_the_examples_that_are_forgotten(params, value, holding, others):
    model, held = YAILSClassifier(**params), [*holding, *others, None]
    for each in held:
        model.learn_one({"f": each, "other": value}, "a")
    trace = model.trace("f", value)
    assert [each for each in held if trace.is_in({"f": each, "other": value})] == holding
    assert model.forget("f", value).n_examples == len(holding)


def test_a_trace_reads_nested_values():
    trace = Trace("customer.name", "Ann", is_text=True)
    assert trace.is_in({"customer": {"name": "Lee, Ann"}})
    assert not trace.is_in({"customer": {}})


@pytest.mark.parametrize("make", [YAILSClassifier, YAILSClassifier.paper])
@pytest.mark.parametrize("customer", [98765, 98770])
def test_no_rule_singles_out_a_forgotten_number(make, customer):
    model, rng = make(), random.Random(0)
    for _ in range(3000):
        x = {"cust": rng.randint(98755, 98770), "hour": rng.randrange(24)}
        model.learn_one(x, x["cust"] == customer)

    def singling_out():
        return [
            rule
            for rule in [*model.foreground, *model.background]
            for each in rule.conditions
            if isinstance(each, Interval) and each.feature == "cust"
            if [n for n in range(98755, 98771) if each.spans(n)] == [customer]
        ]

    assert singling_out()
    model.add_rule(f"IF {customer - 1} < cust <= {customer} THEN True")
    threshold = model.add_rule(f"IF cust <= {customer} AND hour > 22 THEN False")
    model.forget("cust", customer)
    assert not singling_out()
    assert [rule.id for rule in model.expert_rules] == [threshold.id]
    model.remove_rule(threshold.id)
    assert struct.pack("d", customer) not in model.to_bytes()
    assert YAILSClassifier.from_bytes(model.to_bytes()).to_bytes() == model.to_bytes()
