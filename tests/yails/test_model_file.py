import json
import random
import struct
from pathlib import Path

import numpy as np
import pytest

from tests.yails.streams import accuracy, as_frame, trained, weather
from yails_stream import BEXAClassifier, ModelFileError, YAILSClassifier
from yails_stream.storage import model_file

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def data():
    return trained(weather(200, unknown=0.1), YAILSClassifier(window=100, max_rules=40)).to_bytes()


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


def test_a_file_in_format_1_opens_whole():
    model = YAILSClassifier.load(STORED / "format-1.yails")
    expected = json.loads((STORED / "format-1.json").read_text())
    assert model.n_learned == expected["n_learned"]
    assert [str(rule) for rule in model.foreground] == expected["foreground"]
    assert len(model.background) == expected["n_background"]
    for x, probabilities in expected["answers"]:
        assert model.predict_proba_one(x) == pytest.approx(probabilities)
    assert accuracy(model, list(weather(300, seed=5))) > 0.8


def test_a_damaged_file_is_refused(data):
    flipped = data[:500] + bytes([data[500] ^ 1]) + data[501:]
    later = data[:8] + struct.pack("<I", 2) + data[12:]
    other = BEXAClassifier().fit(*as_frame(weather(30))).to_bytes()
    for damaged, cause in [
        (b"", "cut short"),
        (data[:-1], "cut short"),
        (flipped, "altered"),
        (later, "format 2"),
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
        holder = rng.choice(
            [saved, saved["numbers"], saved["numbers"], saved["params"], saved["vocabulary"]]
        )
        holder[rng.choice(list(holder))] = rng.choice(
            [*odd, 2**70, 0.5, None, "x", [], [[]], [{}], {}]
        )
    else:
        name = rng.choice(list(arrays))
        array = arrays[name] = arrays[name].copy()
        extremes = [np.nan, np.inf, -np.inf, 1e29, -1e29] if array.dtype.kind == "f" else []
        reach = array.size if rng.random() < 0.5 else min(array.size, 4)
        array.flat[rng.randrange(reach)] = rng.choice(odd + extremes * 2)
    return model_file.pack(kind, saved, arrays)


def test_a_forged_file_is_refused_or_works(data):
    rng, examples, n_refused = random.Random(0), list(weather(40, seed=1, unknown=0.1)), 0
    for _ in range(1500):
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
    assert 300 < n_refused < 1200
