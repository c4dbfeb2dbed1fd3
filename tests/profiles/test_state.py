"""Saving, peeking, forgetting, the cap on memory, and threads."""

import copy
import os
import pickle
import signal
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.profiles import plain
from yails_stream import InputError, ModelFileError, ProfiledClassifier, Profiles, YAILSClassifier
from yails_stream.profiles import read_model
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


@pytest.mark.parametrize("names", [{"fraud": "fraud", "ok": "ok"}, {"fraud": 1, "ok": 0}])
def test_a_peek_gives_the_same_features_and_changes_nothing(names):
    log, profiles = [(event, names[label]) for event, label in plain.make_log(300)], fed([])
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


def test_a_draft_observes_a_batch_as_the_profiles_would_and_leaves_them_as_they_were():
    log = plain.make_log(400)
    profiles, events = fed(log[:300]), [event for event, _ in log[300:]]
    before, draft = profiles.to_bytes(), profiles.draft(events)
    tried = list(map(draft.observe_one, events))
    assert profiles.to_bytes() == before
    assert tried == list(map(profiles.observe_one, events))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_waits_for_a_thread_that_is_observing():
    profiles, event, holding = Profiles("ts", ["user"]), {"ts": 0, "user": "a"}, threading.Event()

    def observe_slowly():
        with profiles.lock:
            holding.set()
            time.sleep(0.2)
            profiles.observe_one(event)

    threading.Thread(target=observe_slowly).start()
    holding.wait()
    if not (child := os.fork()):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(20)
        os._exit(int(profiles.observe_one(event)["user.count_1h"]))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1


def test_a_signal_handler_finds_every_entity_and_can_save_them():
    profiles, found = fed([({"ts": 0, "user": "a"}, "ok")]), []

    def save(*_):
        found.append(Profiles.from_bytes(profiles.to_bytes()).n_entities)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.0005 if len(found) < 60 else 0)

    before = signal.signal(signal.SIGVTALRM, save)
    save()
    while len(found) < 60:
        profiles.observe_one({"ts": 0, "user": "a"})
    signal.signal(signal.SIGVTALRM, before)
    assert set(found) == {1}


def test_an_entity_may_lie_in_a_nested_dict():
    profiles, event = Profiles("ts", ["card.id"], keep_ids=True), {"ts": 0, "card": {"id": 7}}
    profiles.observe_one(event)
    profiles.label_one(event, "fraud")
    x = profiles.peek_one(event)
    assert (x["card.id"], x["card.id.count_1h"], x["card.id.fraud_count_30d"]) == (7, 1, 1)


def test_a_classifier_is_saved_with_its_profiles_and_counts_no_query_twice():
    log = [(event | {"ts": 9_000 * n}, y) for n, (event, y) in enumerate(plain.make_log(300))]
    model = ProfiledClassifier(fed([]), YAILSClassifier(), label_delay="7d")
    for event, label in log[:200]:
        model.learn_one(event, label)
    assert model.profiles.to_bytes() == fed(log[:200]).to_bytes()
    model.predict_one(log[200][0])
    loaded = read_model(model.to_bytes())
    for each in (model, loaded):
        for event, label in log[200:]:
            each.learn_one(event, label)
    assert loaded.profiles.to_bytes() == model.profiles.to_bytes()
    assert (model.classifier.n_learned, loaded.classifier.n_learned) == (300, 299)
    assert isinstance(read_model(model.classifier.to_bytes()), YAILSClassifier)


def test_an_event_that_the_classifier_refused_is_counted_once_when_it_comes_again():
    model, event = ProfiledClassifier(fed([]), YAILSClassifier()), {"ts": 0, "user": "a"}
    with pytest.raises(InputError):
        model.learn_one(event, "ok", w=-1)
    model.learn_one(event, "ok")
    assert (model.classifier.n_learned, model.profiles.peek_one(event)["user.count_1h"]) == (1, 1)
