import hashlib
import json
import random
import struct
from pathlib import Path

import numpy as np
import pytest

from tests.yails.streams import accuracy, as_frame, full_model, tickets, trained, weather
from yails_stream import (
    BEXAClassifier,
    ModelFileError,
    ProfiledClassifier,
    RuleSet,
    YAILSClassifier,
)
from yails_stream.storage import model_file
from yails_stream.yails.storing import refitting

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def data():
    return full_model().to_bytes()


@pytest.mark.parametrize("make", [YAILSClassifier, YAILSClassifier.paper])
def test_a_model_that_was_saved_equals_one_that_never_stopped(make, tmp_path):
    examples = [
        ({**x, "time": row, "id": f"#{row}"}, y)
        for row, (x, y) in enumerate(weather(3000, unknown=0.05))
    ]
    trained(examples[:1700], make()).save(tmp_path / "model")
    resumed = trained(examples[1700:], YAILSClassifier.load(tmp_path / "model"))
    assert resumed.to_bytes() == trained(examples, make()).to_bytes()
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def stored(name):
    expected = json.loads((STORED / f"{name}.json").read_text())
    return YAILSClassifier.load(STORED / f"{name}.yails"), expected


@pytest.mark.parametrize("name", ["format-1", "format-1-paper", "format-2"])
def test_a_stored_file_opens_whole(name):
    model, expected = stored(name)
    assert model.n_learned == expected["n_learned"]
    assert sorted(map(str, model.foreground)) == sorted(expected["foreground"])
    assert len(model.background) >= expected["n_background"]
    assert {str(rule) for rule in model.background} >= set(expected.get("background", ()))
    for x, probabilities in expected["answers"]:
        found = model.predict_proba_one(x)
        if None not in x.values():
            assert max(found, key=found.get) == max(probabilities, key=probabilities.get)
            assert found == pytest.approx(probabilities, abs=1e-5 if "paper" in name else 0.1)
    assert model.distill().rules
    assert accuracy(model, list((tickets if name == "format-2" else weather)(300, seed=5))) > 0.75
    assert YAILSClassifier.from_bytes(model.to_bytes()).to_bytes() == model.to_bytes()


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("format-3", YAILSClassifier),
        ("format-3-paper", YAILSClassifier),
        ("format-3-profiles", ProfiledClassifier),
    ],
)
def test_files_of_this_format_open_and_are_written_as_they_were(name, kind):
    path = STORED / f"{name}.yails"
    model, expected = kind.load(path), json.loads(path.with_suffix(".json").read_text())
    assert model.to_bytes() == path.read_bytes()
    rules = RuleSet.from_json(json.dumps(expected["export"]))
    assert [str(rule) for rule in rules.rules] == expected["foreground"]
    assert list(map(str, getattr(model, "classifier", model).foreground)) == expected["foreground"]
    for (x, own), exported in zip(expected["answers"], expected["exported_answers"], strict=True):
        assert model.predict_proba_one(x) == pytest.approx(own)
        assert rules.predict_proba_one(x) == pytest.approx(exported)


def test_an_old_file_keeps_its_experts_bans_and_examples():
    model, _ = stored("format-2")
    assert [*map(str, model.expert_rules)] == ['IF note contains "ice" AND temp < -4 THEN skate']
    assert [*map(str, model.banned_rules)] == ["IF humidity > 95 THEN play"]
    assert model.banned_features == ["windy"]
    assert (model.params["costs"], model.params["window"]) == ({"skate": 1.5}, 64)
    assert model.preview_rule('IF note contains "ice" THEN skate').support == 410


@pytest.mark.parametrize("kind", ["rare", "text", "sparse", "seasons", "paper"])
def test_an_old_model_gives_the_answers_that_it_gave_and_learns_on(kind):
    model, expected = stored(f"format-2-{kind}")
    assert (model.n_learned, model.classes) == (expected["n_learned"], expected["classes"])
    assert sorted(map(str, model.foreground)) == sorted(expected["foreground"])
    assert {str(rule) for rule in model.background} >= set(expected["background"])
    data = model.to_bytes()
    assert stored(f"format-2-{kind}")[0].to_bytes() == data
    assert YAILSClassifier.from_bytes(data).to_bytes() == data

    queries, labels, probabilities, truths = zip(*expected["answers"], strict=True)
    answers = [(model.predict_one(x), [*model.predict_proba_one(x).values()]) for x in queries]
    found_labels, found = zip(*answers, strict=True)
    assert np.mean(np.array(found_labels) == labels) >= (1 if kind == "paper" else 0.98)
    assert np.abs(np.array(found) - probabilities).mean() < 0.02
    if kind == "rare":
        assert np.abs(np.log(np.array(found) / probabilities)).max(axis=1).mean() < 0.1
    assert accuracy(model, zip(queries, truths, strict=True)) > expected["accuracy"] - 0.04


def test_a_dormant_concept_of_an_old_model_comes_back():
    model, expected = stored("format-2-seasons")
    n_recalls, other = model.n_recalls, {"up": "down", "down": "up"}
    examples = [(x, other[y]) for x, _, _, y in expected["answers"]]
    trained(examples[:40], model)
    assert model.n_recalls == n_recalls + 1
    assert accuracy(model, examples[40:]) > 0.95


def test_a_file_that_its_own_release_could_not_load_opens():
    model, expected = stored("format-2-guests")
    assert model.n_learned == expected["n_learned"]
    assert [*map(str, model.foreground)] == [
        "IF customer is known THEN ok",
        "IF amount > 500 THEN fraud",
    ]
    for x, probabilities in expected["answers"]:
        assert model.predict_proba_one(x) == pytest.approx(probabilities, abs=0.05)
    assert YAILSClassifier.from_bytes(model.to_bytes()).to_bytes() == model.to_bytes()


def test_a_new_file_is_for_its_owner_only(tmp_path):
    YAILSClassifier().save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_mode & 0o077 == 0


def test_a_damaged_file_is_refused(data):
    flipped = data[:500] + bytes([data[500] ^ 1]) + data[501:]
    later = data[:8] + struct.pack("<I", 4) + data[12:]
    other = BEXAClassifier().fit(*as_frame(weather(30))).to_bytes()
    for damaged, cause in [
        (b"", "cut short"),
        (data[:-1], "cut short"),
        (flipped, "altered"),
        (later, "format 4"),
        (b"\x80\x04 a pickle", "not a yails-stream model"),
        (other, "BEXA"),
    ]:
        with pytest.raises(ModelFileError, match=cause):
            YAILSClassifier.from_bytes(damaged)


def forge(data, rng):
    """Change one thing in a file, and give it a checksum that fits."""
    kind, saved, arrays = model_file.unpack(data)
    odd = [0, 1, -1, 2, 60, 61, 63, 64, 1000, 2**31 - 1, -(2**31)]
    if rng.random() < 0.3:
        numbers = [each for each in saved["numbers"].values() if each and type(each) is dict]
        others = [*saved.get("features", ()), *(numbers or [saved["numbers"]])]
        holder = rng.choice([saved, saved["params"], *others])
        holder[rng.choice(list(holder))] = rng.choice(
            [*odd, 2**70, 0.5, None, "x", [], [[]], [{}], {}]
        )
    else:
        # Forged text is other text, or fails to decode when it is printed. No kernel minds.
        name = rng.choice([name for name in arrays if arrays[name].size and "spell" not in name])
        array = arrays[name] = arrays[name].copy()
        extremes = [np.nan, np.inf, -np.inf, 1e29, -1e29] if array.dtype.kind == "f" else []
        reach = array.size if rng.random() < 0.5 else min(array.size, 4)
        array.flat[rng.randrange(reach)] = np.array(rng.choice(odd + extremes * 2)).astype(
            array.dtype
        )
    content = data[:12] + model_file.pack(kind, saved, arrays)[12:-32]  # in the same format
    return content + hashlib.sha256(content).digest()


def count_refused(data, n_forged):
    """Every forged file that is not refused must work."""
    rng, examples, n_refused = random.Random(0), list(tickets(40, seed=1)), 0
    for _ in range(n_forged):
        try:
            model = YAILSClassifier.from_bytes(forge(data, rng))
        except ModelFileError:
            n_refused += 1
            continue
        model.debug_one(examples[0][0])
        trained(examples, model)
        assert sum(model.predict_proba_one(examples[0][0]).values()) == pytest.approx(1)
        assert all(map(str, model.foreground + model.background))
        YAILSClassifier.from_bytes(model.to_bytes())
    return n_refused


def test_a_forged_file_is_refused_or_works(data):
    assert 80 < count_refused(data, 400) < 320


@pytest.mark.parametrize("name", ["format-1", "format-1-paper", "format-2", "format-2-seasons"])
def test_a_forged_old_file_is_refused_or_works(name, monkeypatch):
    for constant in ("MIN_ROWS", "MAX_ROWS", "N_CANDIDATES"):  # a rough fit will do
        monkeypatch.setattr(refitting, constant, 100)
    assert 5 < count_refused((STORED / f"{name}.yails").read_bytes(), 60) < 55
