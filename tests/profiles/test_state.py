"""Saving, peeking, forgetting, the cap on memory, and threads."""

import copy
import pickle
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.profiles import plain
from yails_stream import ModelFileError, Profiles
from yails_stream.profiles.reading import read_key
from yails_stream.storage import model_file


def fed(log, profiles=None):
    profiles = profiles or Profiles("ts", plain.ENTITIES, ["amount"])
    for event, label in log:
        profiles.observe_one(event)
        profiles.label_one(event, label, delay="7d")
    return profiles


@pytest.mark.parametrize("way", ["file", "pickle", "deepcopy"])
def test_a_copy_goes_on_as_the_original_does(way, tmp_path):
    log = plain.make_log(600)
    original = fed(log[:300])
    original.save(tmp_path / "saved")
    copied = {
        "file": Profiles.load(tmp_path / "saved"),
        "pickle": pickle.loads(pickle.dumps(original)),
        "deepcopy": copy.deepcopy(original),
    }[way]
    assert fed(log[300:], copied).to_bytes() == fed(log[300:], original).to_bytes()
    assert copied.memory_used == original.memory_used


@pytest.mark.parametrize("place", [0, 2, 4, 5])
def test_a_file_with_a_malformed_record_is_refused(place):
    kind, saved, arrays = model_file.unpack(fed(plain.make_log(50)).to_bytes())
    records = arrays["records"].copy()
    records[place] ^= 0x41
    with pytest.raises(ModelFileError):
        Profiles.from_bytes(model_file.pack(kind, saved, {**arrays, "records": records}))


def test_a_peek_gives_the_same_features_and_changes_nothing():
    log, profiles = plain.make_log(300), fed([])
    for event, label in log:
        assert profiles.peek_one(event) == profiles.observe_one(event)
        profiles.label_one(event, label, delay="7d")
        profiles.peek_one({**event, "ts": plain.START + 200 * plain.DAY})
    assert profiles.to_bytes() == fed(log).to_bytes()


def test_a_forgotten_value_is_as_if_it_had_been_missing():
    log, key = plain.make_log(400), read_key("card", 1, 17)
    profiles = fed(log)
    blank = fed([({**e, "card": None} if e["card"] == 17 else e, y) for e, y in log])
    assert struct.pack("d", key) in profiles.to_bytes()
    assert profiles.forget("card", "17") > 1
    assert profiles.to_bytes() == blank.to_bytes()
    assert profiles.memory_used == blank.memory_used
    assert profiles.forget("card", 17) == profiles.forget("amount", 17) == 0


def test_a_label_that_waits_does_not_bring_a_forgotten_value_back():
    profiles, event = Profiles("ts", ["user", "shop"]), {"ts": 0, "user": "ann", "shop": 1}
    fed([(event, "fraud")], profiles).forget("user", "ann")
    x = profiles.observe_one({**event, "ts": 8 * plain.DAY})
    assert (x["user.fraud_count_30d"], x["shop.fraud_count_30d"]) == (0, 1)


def test_the_entities_seen_longest_ago_make_room():
    replicas = [Profiles("ts", ["user"], max_megabytes=1) for _ in range(2)]
    for n in range(12_000):
        if n == 7_000:
            replicas[1] = copy.deepcopy(replicas[1])
        for profiles in replicas:
            profiles.observe_one({"ts": n, "user": n if n % 1_000 else "regular"})
            assert profiles.memory_used <= 1_000_000
    kept = [n for n in range(12_000) if profiles.peek_one({"ts": n, "user": n})["user.count_1h"]]
    assert kept == [n for n in range(kept[0], 12_000) if n % 1_000]
    assert 5_000 < len(kept) < 6_000
    assert profiles.peek_one({"ts": 12_000, "user": "regular"})["user.count_1d"] == 12
    assert replicas[0].to_bytes() == replicas[1].to_bytes()


def test_threads_take_turns():
    profiles = Profiles("ts", ["user"])
    with ThreadPoolExecutor(4) as pool:
        rows = pool.map(profiles.observe_one, [{"ts": 0, "user": "a"}] * 4_000)
    assert sorted(x["user.count_1h"] for x in rows) == list(range(4_000))
