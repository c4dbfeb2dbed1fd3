"""The step from format 2 to format 3.

Rules, examples and counts are carried over, and pass the checks of any file. Only then are the
rules given points, by `refitting`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from yails_stream.data.cells import is_category
from yails_stream.data.values import MAX_FEATURES
from yails_stream.rules.json_form import rule_from_json
from yails_stream.rules.rule import Rule
from yails_stream.storage.model_file import Arrays
from yails_stream.yails import (
    binning,
    exact_form,
    foreground,
    parameters,
    removal,
    spelling,
    storage,
    tables,
)
from yails_stream.yails.engine import Concept, Engine
from yails_stream.yails.kernels import scalars
from yails_stream.yails.kernels.calls import shared
from yails_stream.yails.kernels.records import (
    AMONG,
    BETWEEN,
    CATEGORY,
    EQUALS,
    HAS_TOKEN,
    KNOWN,
    NONE,
    PAIR,
    Longs,
    Points,
    Rules,
    Scorecard,
)
from yails_stream.yails.kernels.scorecard.ids import NEUTRAL
from yails_stream.yails.kernels.values import SPELLING_HEAD
from yails_stream.yails.storing import dumping, layout, loading, old_points, old_rules, old_words
from yails_stream.yails.storing.checks import require
from yails_stream.yails.storing.layout import Content
from yails_stream.yails.storing.old_rules import Test, Tests, fits_pool, places_of
from yails_stream.yails.storing.old_vote import OldModel

_RECORD = ("label", "rule_id", "version", "born", "n_matched", "n_right")
TWICE_THE_RATE = NEUTRAL + 4.0
_KEPT_COUNTS = (
    *("n_learned", "n_promotions", "n_demotions", "n_recalls", "foreground_version", "last_id"),
    *("is_wide", "error_rate"),
)


def new_engine(old_params: dict[str, Any]) -> Engine:
    params = {name: value for name, value in old_params.items() if name in parameters.NAMES}
    return Engine(parameters.checked(parameters.from_json(params)))


def upgrade(saved: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    parts = {name: dict(numbers) for name, numbers in saved["numbers"].items()}
    for full_name, array in arrays.items():
        part, _, name = full_name.partition(": ")
        is_plain = array.dtype.kind != "f" or name in ("cells", "cuts", "lower", "upper")
        require(is_plain or np.abs(array) < 1e20, full_name)
        parts[part][name] = array.copy()
    require(parts["values"]["votes"].shape[1:] == (len(saved["classes"]),), "classes")
    require(parts["reservoir"]["cells"].shape[1:] == (len(saved["features"]),), "features")
    require(len(saved["features"]) <= 4 * MAX_FEATURES, "features")
    with np.errstate(all="ignore"):  # what a forged file leads to is refused when it is loaded
        step = _Step(old_words.upgrade(saved, parts["values"]), parts)
        if parameters.is_paper(saved["params"]):
            return step.as_paper()
        engine = new_engine(saved["params"])
        loading.restore(engine, *step.without_points())
        step.add_concepts(engine)
        if saved.get("names_rare_values"):  # as format 1 did
            removal.hide_rare(engine)
        if engine.state.memory.n_rows:
            old_points.give_points(engine, step.old, step.columns)
        step.add_candidates(engine)
        foreground.recount(engine)
    return dumping.dump(engine)


class _Step:
    """Reads the old parts. `named` has their classes and features, and nothing else."""

    def __init__(self, saved: dict[str, Any], parts: dict[str, Content]) -> None:
        named, features = new_engine(saved["params"]), saved["features"]
        self.named, self.saved, self.parts = named, saved, parts
        kept = np.flatnonzero(["name" in each for each in features])
        self.header = saved | {
            "params": parameters.to_json(named.params),
            "features": [features[at] for at in kept],
            "invited_features": (),
            "concepts": (),
        }
        loading.restore_names(named, self.header)
        self.columns = places_of(kept, np.arange(len(features)))  # each one's new number
        by_name = {features[at]["name"]: at for at in kept.tolist()}
        rates = {
            at: by_name[each["rate_of"]] for at, each in enumerate(features) if "name" not in each
        }
        texts = [at for name, at in by_name.items() if name in named.schema.text]
        pairs = self._recode()
        recent, listed = parts["recent"], self._listed()
        members = [listed[slot] for slot in parts["foreground"]["order"].tolist()]
        rules = self._rules(recent), self._rules(parts["lasting"])
        n_classes, alone = len(named.classes), recent.get("answers_alone")
        values, kept = parts["values"], np.append(kept, NONE)
        name_codes = (
            named.state.columns["name_code"][: len(kept) - 1].astype(np.int32).astype(np.int64)
        )
        owners = np.where(
            values["kind"] == CATEGORY, kept[places_of(name_codes, values["owner"])], NONE
        )
        is_id = np.append(parts["columns"]["is_many_valued"], False)[owners]
        is_id[pairs[:, 0]] = is_id[pairs[:, 1:]].any(axis=1)
        self.old = OldModel(
            parts, *rules, members, rates, texts, pairs, owners, is_id, n_classes, alone
        )
        self.listed, self.memory = listed, self._memory()

    def _recode(self) -> Longs:
        """Booleans, and categories with no column, have new codes. Return the pairs' places."""
        named, parts, values = self.named, self.parts, self.parts["values"]
        old, kinds, spellings = values["code"].copy(), values["kind"], values["spellings"]
        stops = np.cumsum(values["length"], dtype=np.int64)
        starts, owners = stops - values["length"], named.state.columns["name_code"].astype(np.int32)
        kinds[(kinds == CATEGORY) & ~np.isin(values["owner"], owners)] = EQUALS
        for place in np.flatnonzero((kinds == EQUALS) | (spellings[starts + 3] == scalars.BOOLEAN)):
            name, value = spelling.read_entry(spellings[starts[place] : stops[place]].tobytes())
            values["code"][place] = named.code_of(name, int(kinds[place]), spelling.spell(value))
        places = np.flatnonzero(kinds == PAIR)
        spelled = starts[places, None] + SPELLING_HEAD + np.arange(16)
        halves = places_of(old, spellings[spelled].view("<i8"))
        require(halves != NONE, "pairs")
        codes = values["code"][halves]
        spellings[spelled] = codes.view(np.uint8)
        for index in np.flatnonzero((codes != old[halves]).any(axis=1)):
            values["code"][places[index]] = shared.pair_code(*codes[index].tolist())

        for part in parts.values():
            for name in part.keys() & {"cells", "tokens", "categories", "codes"}:
                own = part[name].view(np.int64)
                found = places_of(old, own)
                if name in ("categories", "codes"):  # no rule may name what has no spelling
                    own[(found == NONE) & is_category(own.view(np.float64))] = 0
                own[found != NONE] = values["code"][found[found != NONE]]
        return np.column_stack([places, halves])

    def _rules(self, theory: Content) -> list[Tests]:
        return old_rules.of_masks(theory, self.parts["columns"]["is_count"].tolist())

    def _listed(self) -> list[Tests]:
        """Read every slot of the foreground."""
        listed, features = self.parts["foreground"], self.saved["features"]
        ranked = [name for name, ranks in self.saved["inferred"] if ranks]

        def read(slot: int, index: int, codes: Longs) -> Test | None:
            found = Test(*(listed[name][slot, index].item() for name in Test._fields[:-1]))
            if found.test == BETWEEN:
                return found
            feature = features[found.column] if found.column != NONE else {}
            has_zero = feature.get("unit") or feature.get("name", ()) in ranked
            own = codes[listed["first"][slot, index] : listed["stop"][slot, index]].tolist()
            return old_rules.listing(*found[:2], [code for code in own if code or has_zero])

        by_slot = np.split(listed["codes"], np.cumsum(listed["stop"].max(axis=1, initial=0)))
        return [
            old_rules.whole([read(slot, index, by_slot[slot]) for index in range(length)])
            for slot, length in enumerate(listed["n_conditions"].tolist())
        ]

    def _table(self, rules: Sequence[Tests], records: Content) -> Rules:
        """A rule that tests a rate had no wording, and goes."""
        rates = self.old.rates
        kept = [() if any(each.column in rates for each in tests) else tests for tests in rules]
        return old_rules.table(kept, records, self.columns)

    def _when(self, n_learned: Any) -> Any:
        """Times were by the count of examples, and are now by the count of those that were kept."""
        return np.maximum(self.memory["n_added"] - self.parts["model"]["n_learned"] + n_learned, 0)

    def _pool(self, rules: list[Tests], *theories: Content) -> Rules:
        records = {
            name: np.concatenate([[0], *(each[name] for each in theories)]) for name in _RECORD
        }
        records["born"] = self._when(records["born"])
        return self._table([(), *rules], records)

    def _contents(self, pool: Rules) -> dict[str, Content]:
        """Return the parts that both learners have, with no foreground and no points."""
        parts, model, memory = self.parts, self.parts["model"], self.memory
        contents, seed = dumping.contents_of(self.named), self.named.params["seed"]
        contents["model"] |= {name: model[name] for name in _KEPT_COUNTS} | {
            "seed": model["random_state"] if seed is None else seed,
            "calm_at": memory["n_added"],
            "concept_start": self._when(model["concept_start"]),
        }
        labels, n_classes = memory["labels"], len(self.named.classes)
        require(labels < n_classes, "labels")
        forgotten = np.minimum(parts["reservoir"]["seen_by_class"], 1)  # a class is never lost
        counts = np.bincount(labels, memory["stands_for"], n_classes)
        weights = np.bincount(labels, memory["stands_for"] * memory["weights"], n_classes)
        contents["classes"]["counts"] = np.where(counts > 0, counts, forgotten)
        contents["classes"]["weights"] = np.where(
            counts > 0, weights, forgotten * model["mean_weight"]
        )
        contents["columns"] |= {
            name: own[self.columns != NONE] for name, own in parts["columns"].items()
        }
        contents["memory"] |= memory
        contents["values"] = parts["values"] | {"by_class": np.zeros_like(parts["values"]["votes"])}
        contents["pool"] = dumping.content_of_rules(pool)
        for name in ("weights", "squares"):
            shape = contents["points"][name].shape[1:]
            contents["points"][name] = np.zeros((len(pool.label), *shape))
        return contents

    def without_points(self) -> tuple[dict[str, Any], Arrays]:
        listed, recent, rules = self.parts["foreground"], self.parts["recent"], self.listed
        pool = self._pool(self.old.recent + self.old.lasting, recent, self.parts["lasting"])
        order = listed["order"]
        members = [self._banded(rules[slot]) for slot in order]
        records = {name: listed[name][order].tolist() for name in _RECORD}
        window = self.parts["recent window"]
        rows, labels = old_rules.Rows(window["cells"], None, pool.codes), window["labels"]

        def best_first(rule: int) -> tuple[float, int]:
            is_own = labels == recent["label"][rule]
            covered = is_own[rows.matching(self.old.recent[rule])]
            quality = (covered.sum() + 4 * is_own.sum() / max(len(labels), 1)) / (len(covered) + 4)
            return -quality, recent["rule_id"][rule]

        # Format 1, and format 2 with no `min_reliability`, marked recent rules as the foreground.
        marked = [
            rule
            for rule in np.flatnonzero(recent["foreground"]).tolist()
            if pool.n_conditions[rule + 1]
        ]
        marked.sort(key=best_first)
        for rule in marked[: len(self.named.state.foreground.points) - 1 - len(members)]:
            members.append(self.old.recent[rule])
            for name in _RECORD:
                records[name].append(recent[name][rule])
            self.parts["model"]["last_id"] += 1  # the copy that gives the points takes a new id
            pool.rule_id[rule + 1] = self.parts["model"]["last_id"]
        contents = self._contents(pool)
        contents["foreground rules"] = dumping.content_of_rules(self._table(members, records))
        for name in ("points", "support", "n_agreeing", "safe_until"):
            contents["foreground"][name] = np.zeros(len(members))
        return dumping.join(self.header, contents, layout.PARTS)

    def _banded(self, tests: Tests) -> Tests:
        """A list of ids is from now on judged as a band, on examples that did not choose it."""
        holds_ids = self.parts["columns"]["is_many_valued"]
        return tuple(
            each._replace(lower=TWICE_THE_RATE)
            if each.test == AMONG and len(each.codes) > 1 and holds_ids[each.column]
            else each
            for each in tests
        )

    def as_paper(self) -> tuple[dict[str, Any], Arrays]:
        """The recent rules are the whole theory. Those of a list, if it had one, join them."""
        from yails_stream.paper.storing import THEORY  # which is built on this package

        recent, listed = self.parts["recent"], self.parts["foreground"]
        order = listed["order"]
        rules = [
            tests if fits_pool(tests) and all(each.test != KNOWN for each in tests) else ()
            for tests in self.old.recent + self.old.members
        ]
        pool = self._pool(rules, recent, {name: listed[name][order] for name in _RECORD})
        theory = {name: np.r_[0, recent[name], listed[name][order]] for name in ("hits", "tries")}
        theory["in_foreground"] = (
            np.r_[0, recent["foreground"], np.ones(len(order))] * pool.n_conditions
        )
        for name, lengths in (
            ("condition_weights", [*map(len, rules)]),
            ("subset_counts", [bool(tests) << len(tests) for tests in rules]),
        ):
            known = np.pad(recent[name], ((0, len(order)), (0, 0)), constant_values=1)
            theory[name] = known[np.arange(known.shape[1]) < np.array(lengths)[:, None]]
        contents = self._contents(pool) | {"theory": theory}
        is_cut = recent["cuts"] < np.inf
        contents["bins"] = {"columns": np.nonzero(is_cut)[0], "cells": recent["cuts"][is_cut]}
        contents["classes"]["counts"] = self.parts["model"]["class_weights"]
        contents["classes"]["weights"] = (
            contents["classes"]["counts"] * self.parts["model"]["mean_weight"]
        )
        params = {
            name: each
            for name, each in self.saved["params"].items()
            if name not in parameters.IMPLIED_BY_PAPER
        }
        return dumping.join(
            self.header | {"params": params}, contents, layout.PARTS | {"theory": THEORY}
        )

    def _memory(self) -> Content:
        """The reservoir, with the latest examples that it had passed over."""
        kept, window = self.parts["reservoir"], self.parts["recent window"]
        counts, values = kept["token_counts"], self.parts["values"]
        require(counts.sum() == len(kept["tokens"]), "tokens")
        rows = np.repeat(np.arange(len(counts)), counts)
        is_token = ~np.isin(kept["tokens"], values["code"][storage.has_counts(values)])
        rows, tokens = rows[is_token], kept["tokens"][is_token]
        memory = {name: kept[name] for name in ("cells", "labels", "weights", "stands_for")}
        if not len(tokens) and (kept["stands_for"] > 1).any():  # the window had no tokens
            memory = _with_window(memory, window)
        n_rows = len(memory["labels"])
        n_added = min(kept["n_added"] + n_rows - len(counts), self.parts["model"]["n_learned"])
        return memory | {
            "n_added": n_added,
            "token_counts": np.bincount(rows, minlength=n_rows),
            "cells": memory["cells"][:, self.columns != NONE],
            "weights": memory["weights"] * np.float64(self.parts["model"]["mean_weight"]),
            "tokens": tokens[np.lexsort((tokens, rows))],
            "oversampling": np.ones(n_rows),
            "counted": np.zeros(n_rows),  # as the ids' counts are made to stand for their votes
            "losses": np.zeros(n_rows),
        }

    def add_candidates(self, engine: Engine) -> None:
        """Rules that waited to join the foreground go on waiting in the pool, with no points."""
        listed = self.parts["foreground"]
        waiting = [
            slot
            for slot, tests in enumerate(self.listed)
            if tests and slot not in listed["order"] and fits_pool(tests)
        ]
        if waiting:
            records = {name: listed[name][waiting] for name in _RECORD} | {"born": 0}
            old_points.add_rules(engine, self._table([self.listed[at] for at in waiting], records))
            binning.reindex(engine)

    def add_concepts(self, engine: Engine) -> None:
        """Each count that trained on arrival was a model in itself, as each weight is now."""
        state, n_classes = engine.state, len(engine.classes)
        for index, concept in enumerate(self.saved["concepts"]):
            theory = self.parts[f"concept {index}"]
            pool = self._pool(self._rules(theory), theory)
            points = Points(state.points.sizes | {"slots": len(pool.label)})
            votes = np.concatenate([theory["bias"][None], theory["votes"]])[:, :n_classes]
            points.weights[:, :, :n_classes] = votes.transpose(0, 2, 1)[:, [1, 0, 1, 2]]
            points.blend[:] = state.points.blend
            rules = [rule_from_json(each) for each in concept["foreground"] if each["conditions"]]
            card = _dormant_scorecard(engine, [rule for rule in rules if _can_match(engine, rule)])
            engine.concepts.append(Concept(pool, points, card, float(concept["error_rate"])))
        state.is_concept_kept = bool(engine.concepts and self.parts["model"]["is_concept_kept"])


def _dormant_scorecard(engine: Engine, rules: list[Rule]) -> Scorecard:
    """The concept's examples have gone, so each rule's points come from its lift."""
    members = tables.new_table()
    exact_form.fill(engine, members, rules)
    card = Scorecard(engine.state.foreground.sizes | {"slots": len(rules)}, rules=members)
    for slot, rule in enumerate(rules):
        members.rule_id[slot], members.version[slot] = rule.id, rule.version
        card.points[slot] = round(math.log(min(max(rule.lift, 1.1), 1e6)), 2)
        card.support[slot], card.n_agreeing[slot] = (
            rule.support,
            round(rule.support * rule.consistency),
        )
    return card


def _can_match(engine: Engine, rule: Rule) -> bool:
    """A dormant rule was kept in words, which may name a feature or a value that has gone."""
    conditions, listed = exact_form.compile_conditions(engine, rule.conditions)
    codes, is_token = np.array(listed, np.int64), conditions["test"] == HAS_TOKEN
    spelled = np.r_[
        codes[is_category(codes.view(np.float64))], codes[conditions["first"][is_token]]
    ]
    is_whole = (conditions["test"] == BETWEEN) | (conditions["stop"] > conditions["first"])
    return bool(is_whole.all() and (engine.find_values(spelled)[0] != NONE).all())


def _with_window(rows: Content, window: Content) -> Content:
    """Put the window in the place of the reservoir's latest rows, which are some of its own."""
    order, n_older = (
        np.roll(np.arange(len(window["labels"])), -window["n_added"]),
        len(rows["labels"]),
    )
    latest = {name: window[name][order] for name in ("cells", "labels")}
    latest |= {"weights": np.ones(len(order)), "stands_for": np.ones(len(order))}
    for row in reversed(range(len(order))):
        has_label = n_older and latest["labels"][row] == rows["labels"][n_older - 1]
        if has_label and latest["cells"][row].tobytes() == rows["cells"][n_older - 1].tobytes():
            n_older -= 1
            latest["weights"][row] = rows["weights"][n_older]
    return {name: np.concatenate([rows[name][:n_older], latest[name]]) for name in rows}
