"""Overruling a saved model from the command line."""

from pathlib import Path

import pytest

from yails_stream import YAILSClassifier

RULE = "IF amount > 900 THEN review"


@pytest.fixture(autouse=True)
def saved(yails):
    model = YAILSClassifier(nominal_attributes=["customer"])
    for row in range(600):
        x = {"amount": row * 37 % 1000, "customer": 7000 + row % 20, "sex": "fm"[row % 2]}
        model.learn_one(x, "fraud" if x["amount"] > 500 else "ok")
    model.save("model")
    return lambda: YAILSClassifier.load("model")


def test_an_experts_rule_from_preview_to_removal(yails, saved):
    before = Path("model").read_bytes()
    assert "remembered examples" in yails("rule", "preview", "model", RULE).stdout
    assert Path("model").read_bytes() == before

    rule_id = yails("rule", "add", "model", RULE).stdout.split()[0]
    assert saved().answer_one({"amount": 950})[::2] == ("review", "expert")
    result = yails("rule", "edit", "model", rule_id, "IF amuont > 990 THEN review")
    assert "no feature 'amuont'" in result.stderr
    assert saved().predict_one({"amount": 950}) == "fraud"
    yails("rule", "remove", "model", rule_id)
    assert saved().expert_rules == []


def test_pins_and_bans(yails, saved):
    rule = saved().foreground[0]
    yails("rule", "ban", "model", rule.id)
    assert list(map(str, saved().banned_rules)) == [str(rule)]
    assert str(rule) in yails("rules", "model").stdout.partition("Banned")[2]
    yails("rule", "allow", "model", rule.id)
    assert saved().banned_rules == []
    other = [*saved().foreground, *saved().background][0]
    yails("rule", "pin", "model", other.id)
    assert [str(rule) for rule in saved().foreground if rule.pinned] == [str(other)]
    assert "[pinned]" in yails("rules", "model").stdout
    yails("rule", "unpin", "model", other.id)
    assert not any(rule.pinned or rule.expert for rule in saved().foreground)

    yails("feature", "ban", "model", "sex")
    lines = yails("feature", "list", "model").stdout.splitlines()
    assert lines[1].endswith("amount")
    assert ["0.0%", "banned", "sex"] in map(str.split, lines)
    yails("feature", "allow", "model", "sex")
    assert saved().banned_features == []


def test_an_experts_rule_has_a_place_and_a_note_and_sleeps(yails, saved):
    wide = yails("rule", "add", "model", RULE).stdout.split()[0]
    exception = "IF amount > 900 AND sex = f THEN ok"
    assert "before" in yails("rule", "add", "model", exception, status=1).stderr
    yails("rule", "add", "model", exception, "--before", wide, "--note", "Trial", "--author", "Ada")
    last = yails("rule", "add", "model", "IF amount < 5 THEN review").stdout.split()[0]
    yails("rule", "move", "model", last, "--before", wide)
    order = [exception, "IF amount < 5 THEN review", RULE]
    assert list(map(str, saved().expert_rules)) == order

    yails("feature", "ban", "model", "sex")
    asleep = yails("rules", "model").stdout.partition("Asleep")[2]
    assert f"{exception}  [expert, asleep]  (Ada: Trial)" in asleep
    yails("feature", "allow", "model", "sex")
    assert list(map(str, saved().foreground[:3])) == order


def test_forget(yails, saved):
    expected = saved().forget("customer", 7003)
    assert expected.n_examples
    assert f"Forgot {expected.n_examples} ex" in yails("forget", "model", "customer", 7003).stdout
    assert saved().forget("customer", 7003).n_examples == 0


def test_configure(yails, saved):
    yails("configure", "model", "--cost", "fraud=20")
    assert "'ok': 2" in yails("configure", "model", "--cost", "ok=2").stdout
    assert saved().params["costs"] == {"fraud": 20, "ok": 2}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("rule", "add", "model", "IF amount > lots THEN ok"), "'lots'"),
        (("rule", "pin", "model", 10**9), "1000000000"),
        (("forget", "model", "costumer", "7003"), "no feature 'costumer'"),
        (("configure", "model", "--param", "seed=1", "--cost", "ok=2"), "seed"),
    ],
)
def test_a_mistake_is_named_and_the_file_stays(yails, arguments, message):
    before = Path("model").read_bytes()
    assert message in yails(*arguments, status=1).stderr
    assert Path("model").read_bytes() == before
