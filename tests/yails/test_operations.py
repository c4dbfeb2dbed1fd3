"""Whatever is done to a model, in any order, it loads and its rules test what they print.

For more seeds: `python -m tests.yails.test_operations FIRST STOP`.
"""

import random
import sys
from contextlib import suppress
from functools import partial

import pandas as pd
import pytest

from yails_stream import InputError, Rule, RuleSet, YAILSClassifier, parse_rule

WORDS = ["refund", "Late", "café", "退款", "申请", "王小明", "काम", "card"]
CONDITIONS = [
    *("amount > 500", "amount <= 20.5", "100 < amount <= 300", "amount is unknown"),
    *("customer = c3", "customer in {c1, c7, c70}", "customer != c2", "customer is known"),
    *("code = 7", "code not in {1, 2}", "vip = true", "day > 2024-03-01", 'mixed = "1"'),
    *("note contains refund", "note contains 退款申请", "note does not contain 王小明"),
    *("customer contains c5", "visits > 1", "new > 0"),
]
LABELS = ["ok", "fraud", "late", "review"]


class Run:
    """Does the same to two models, one of which is saved and loaded along the way."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        params = {"text_attributes": ["note"], "nominal_attributes": ["code"], "seed": seed}
        params["window"] = rng.choice([16, 128, 1024])
        if rng.random() < 0.2:
            make = partial(YAILSClassifier.paper, **params)
        else:
            params["redundancy"] = rng.choice(["dynamic", "static", "full"])
            make = partial(YAILSClassifier, max_rules=rng.choice([8, 64, 4096]), **params)
        self.model, self.twin = make(), make()
        self.is_wide, self.era, self.learned, self.files = rng.random() < 0.2, 0, [], []
        self.feed(50)

    def example(self):
        rng = self.rng
        customer, amount = int(rng.expovariate(1 / 25)), rng.randrange(40) * 20.5
        note = rng.choice([" ", ""]).join(rng.sample(WORDS, 3))
        x = {
            "amount": amount,
            "customer": f"c{customer}" if rng.random() < 0.7 else None,
            "code": rng.randrange(9),
            "vip": rng.choice([True, False, 1]),
            "day": f"2024-{rng.randint(1, 6):02}-{rng.randint(1, 3):02}",
            "note": note,
            "mixed": rng.choice(["1", "a", "n/a", *([2, 1.5] if self.era else [])]),
        }
        x |= {"visits": rng.randint(1, 3)} if rng.random() < 0.3 else {}
        x |= {f"tag {rng.randrange(150)}": 1 for _ in range(3 * self.is_wide)}
        is_fraud = [
            amount > 500 and x["customer"] is None,
            customer in (1, 3, 7) or x["code"] == 7,
            "退款" in note or x["day"] > "2024-05",
        ][self.era % 3]
        y = "fraud" if is_fraud else "late" if "Late" in note and x["vip"] else "ok"
        x = {name: value if rng.random() < 0.97 else None for name, value in x.items()}
        return x, y if rng.random() < 0.97 else rng.choice(LABELS[:3])

    def call(self, method, *arguments, **options):
        for model in self.model, self.twin:
            with suppress(InputError):
                getattr(model, method)(*arguments, **options)

    def feed(self, n):
        for x, y in (self.example() for _ in range(n)):
            self.model.learn_one(x, y)
            self.twin.learn_one(x, y)
            self.learned.append((x, y))

    def rule_text(self):
        conditions = self.rng.sample(CONDITIONS, self.rng.randint(1, 2))
        return f"IF {' AND '.join(conditions)} THEN {self.rng.choice(LABELS)}"

    def step(self):
        rng, model = self.rng, self.model
        x, y = rng.choice(self.learned[-300:])
        rules = rng.choice([model.foreground, model.best_background(20), model.expert_rules])
        match rng.choice(["learn"] * 3 + ["rule"] * 3 + ["forget"] * 2 + OTHER_STEPS):
            case "learn":
                self.feed(rng.choice([1, 50, 600]))
            case "batch":
                rows, labels = zip(*(self.example() for _ in range(100)), strict=True)
                self.call("learn_many", pd.DataFrame(rows, dtype=object), labels)
            case "drift":
                self.era += 1
            case "add":
                self.call("add_rule", self.rule_text())
            case "edit" if rules:
                self.call("edit_rule", rng.choice(rules).id, self.rule_text())
            case "rule" if rules:
                methods = ["pin", "unpin", "promote", "remove_rule", "ban_rule", "move_rule"]
                self.call(rng.choice(methods), rng.choice(rules).id)
            case "ban":
                self.call("ban_feature", rng.choice(list(x)))
            case "allow":
                for name in model.banned_features:
                    self.call("allow_feature", name)
                for rule in model.banned_rules[:1]:
                    self.call("allow_rule", rule.id)
            case "forget":
                name = rng.choice(list(x))
                self.call("forget", name, rng.choice(WORDS) if name == "note" else x[name])
            case "relabel":
                self.call("relabel", x, y, rng.choice(LABELS))
            case "cost":
                self.call("mutate", {"costs": {"fraud": rng.choice([1, 20])}})
            case "load":
                self.files.append(self.twin.to_bytes())
                self.twin = YAILSClassifier.from_bytes(self.files[-1])
            case "restore" if self.files:
                self.model, self.twin = map(
                    YAILSClassifier.from_bytes, [rng.choice(self.files)] * 2
                )

    def check(self):
        model, data = self.model, self.model.to_bytes()
        assert YAILSClassifier.from_bytes(data).to_bytes() == data == self.twin.to_bytes()
        frozen, rows = model.freeze(), [self.example()[0] for _ in range(10)]
        assert RuleSet.from_json(frozen.to_json()) == frozen
        printed = [Rule(0, *parse_rule(str(rule)), 0, 0, 0, 0) for rule in frozen.rules]
        for rule, own in zip(frozen.rules, printed, strict=True):
            assert (own.conditions, own.label) == (rule.conditions, rule.label), rule
        n_experts = sum(rule.expert for rule in frozen.rules)
        for x in rows:
            met = [rule.label for rule in printed[:n_experts] if rule.matches(x)]
            answer = model.answer_one(x)
            assert ([answer.label] if answer.source == "expert" else []) == met[:1], x
            if model.params["redundancy"] == "static" and None not in x.values():
                assert frozen.predict_proba_one(x) == pytest.approx(answer.probabilities, abs=1e-3)


OTHER_STEPS = [
    "batch",
    "drift",
    "add",
    "add",
    "edit",
    "ban",
    "allow",
    "relabel",
    "cost",
    "load",
    "restore",
]


@pytest.mark.parametrize("seed", range(5))
def test_interleaved_operations(seed):
    run = Run(seed)
    for _ in range(50):
        run.step()
        run.check()


def test_an_unknown_value_gets_a_sparse_feature_no_column_by_any_route():
    model = YAILSClassifier()
    model.learn_one({f"tag {n}": 1 for n in range(70)} | {"day": "2024-01-01"}, "ok")
    model._engine.schema.invited.add("common")
    model.learn_one({"common": None, "day": "2024-01-02"}, "new")  # which Python must take in
    assert "common" not in [feature.name for feature in model.features]


if __name__ == "__main__":
    for seed in range(*map(int, sys.argv[1:])):
        print(seed, flush=True)
        test_interleaved_operations(seed)
