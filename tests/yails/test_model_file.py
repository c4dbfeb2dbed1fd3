import json
import random
import struct
from pathlib import Path

import numpy as np
import pytest

from tests.yails.streams import accuracy, as_frame, full_model, tickets, trained, weather
from yails_stream import BEXAClassifier, ModelFileError, YAILSClassifier
from yails_stream.storage import model_file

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


@pytest.mark.parametrize("name", ["format-1", "format-1-paper", "format-2"])
def test_a_stored_file_opens_whole(name):
    model = YAILSClassifier.load(STORED / f"{name}.yails")
    expected = json.loads((STORED / f"{name}.json").read_text())
    assert model.n_learned == expected["n_learned"]
    assert [str(rule) for rule in model.foreground] == expected["foreground"]
    assert len(model.background) >= expected["n_background"]
    assert {str(rule) for rule in model.background} >= set(expected.get("background", ()))
    for x, probabilities in expected["answers"]:
        found = model.predict_proba_one(x)
        if None not in x.values():
            assert max(found, key=found.get) == max(probabilities, key=probabilities.get)
        if name != "format-1":  # whose foreground gave its own probabilities
            assert found == pytest.approx(probabilities, abs=1e-5)
    assert model.distill().rules
    assert accuracy(model, list((tickets if name == "format-2" else weather)(300, seed=5))) > 0.75
    assert YAILSClassifier.from_bytes(model.to_bytes()).to_bytes() == model.to_bytes()


def test_the_present_format_is_written_as_it_was_stored():
    data = (STORED / "format-2.yails").read_bytes()
    assert YAILSClassifier.from_bytes(data).to_bytes() == data


def test_a_new_file_is_for_its_owner_only(tmp_path):
    YAILSClassifier().save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_mode & 0o077 == 0


def test_a_damaged_file_is_refused(data):
    flipped = data[:500] + bytes([data[500] ^ 1]) + data[501:]
    later = data[:8] + struct.pack("<I", 3) + data[12:]
    other = BEXAClassifier().fit(*as_frame(weather(30))).to_bytes()
    for damaged, cause in [
        (b"", "cut short"),
        (data[:-1], "cut short"),
        (flipped, "altered"),
        (later, "format 3"),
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
        numbers = [each for each in saved["numbers"].values() if each]
        holder = rng.choice([saved, saved["params"], *saved["features"], *numbers])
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
    return model_file.pack(kind, saved, arrays)


def test_a_forged_file_is_refused_or_works(data):
    rng, examples, n_refused = random.Random(0), list(tickets(40, seed=1)), 0
    for _ in range(400):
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
    assert 80 < n_refused < 320
