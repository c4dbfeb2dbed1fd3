"""A model is never left half changed: by an interrupt, a fork, a copy or a change of parameters."""

import copy
import os
import pickle
import random
import signal
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import pytest
from river import datasets

from tests.yails.streams import as_frame, trained, weather
from yails_stream import BEXAClassifier, YAILSClassifier


def arrivals(n, rng):
    """Features, categories and classes keep coming."""
    for row in range(n):
        x = {"a": rng.random(), f"f{row // 3}": rng.random(), "shop": f"s{rng.randrange(row + 1)}"}
        yield x, f"class {rng.randrange(row // 4 + 1)}"


@pytest.fixture
def interrupt_after():
    def interrupt(*_):
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGALRM, interrupt)
    yield lambda seconds: signal.setitimer(signal.ITIMER_REAL, seconds)
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, before)


def test_an_interrupt_leaves_whole_examples(interrupt_after):
    rng, make = random.Random(0), lambda: YAILSClassifier(window=64, max_rules=64)
    examples = list(arrivals(5000, rng))
    X, y = as_frame(weather(50_000))
    trained(examples[:100], make()).learn_many(X[:10], y[:10])  # the kernels are loaded
    for trial in range(200):
        model = make()
        with pytest.raises(KeyboardInterrupt):
            interrupt_after(rng.uniform(1e-4, 0.02))
            trained(examples, model) if trial % 20 else model.learn_many(X, y)
        data, n_learned = model.to_bytes(), model.n_learned
        whole = make()
        if trial % 20:
            trained(examples[:n_learned], whole)
        else:
            whole.learn_many(X[:n_learned], y[:n_learned])
        assert data == whole.to_bytes()
        assert trained(examples[:3], YAILSClassifier.from_bytes(data)).n_learned == n_learned + 3


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_while_another_thread_learns():
    examples, done = list(weather(2000)), threading.Event()
    model = trained(examples)

    def learn():
        while not done.is_set():
            trained(examples[:100], model)

    thread = threading.Thread(target=learn)
    thread.start()
    try:
        for _ in range(10):
            if not (child := os.fork()):
                signal.alarm(30)
                model.learn_one({"new": 1.0}, "new")
                os._exit(model.predict_one(examples[0][0]) is None)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        done.set()
        thread.join()


def test_setting_a_parameter_takes_effect_or_is_refused():
    model = trained(datasets.Phishing())
    n_rules = len(model.foreground)
    model.min_utility = 0.99
    assert model.params["min_utility"] == 0.99
    assert len(trained(datasets.Phishing(), model).foreground) < n_rules - 2
    for changes in ({"window": 10}, {"costs": {"a": 2}, "seed": 1}):
        with pytest.raises(ValueError, match="cannot change"):
            model.mutate(changes)
    with pytest.raises(ValueError, match="window"):
        model.window = 10
    assert (model.window, model.costs) == (1024, None)


@pytest.mark.parametrize(
    "changes",
    [
        {"window": 4096},
        {"window": 50},
        {"max_rules": 20},
        {"max_rules": 4000},
        {"max_conditions": 2},
        {"max_conditions": 7},
        {"min_reliability": 0},
    ],
)
def test_a_clone_with_other_parameters_keeps_what_was_learned(changes):
    model = trained(weather(3000))
    twin = model.clone(changes, include_attributes=True)
    assert (twin.n_learned, twin.params) == (3000, model.params | changes)
    assert sum(twin.predict_one(x) == y for x, y in weather(200, seed=1)) > 165
    for _ in range(2):
        twin = trained(
            weather(1000, seed=2, unknown=0.1), YAILSClassifier.from_bytes(twin.to_bytes())
        )
    assert sum(twin.predict_one(x) == y for x, y in weather(200, seed=1)) > 165


def test_no_seed_draws_one():
    first, second = (trained(weather(300), YAILSClassifier(seed=None)) for _ in range(2))
    assert first.to_bytes() != second.to_bytes()
    assert YAILSClassifier.from_bytes(first.to_bytes()).seed is None


def test_a_parameter_cannot_be_changed_in_place():
    model = YAILSClassifier(["code"], text_attributes=["note"], costs={"skate": 1.0})
    params = trained(weather(500), model).params
    for change in (
        lambda: model.costs.__setitem__("skate", 1000),
        lambda: model.costs.update(skate=1000),
        lambda: model.costs.pop("skate"),
        lambda: model.nominal_attributes.append("temp"),
        lambda: model.text_attributes.clear(),
    ):
        with pytest.raises(TypeError, match="in place"):
            change()
    assert model.params == model.clone().params == params
    assert (model.costs, model.nominal_attributes) == ({"skate": 1.0}, ["code"])

    x = {"temp": 20, "humidity": 50, "outlook": "sunny", "windy": False}
    assert model.predict_one(x) == "play"
    model.costs |= {"skate": 1e9}
    assert model.predict_one(x) == "skate"
    with pytest.raises(TypeError, match="in place"):
        model.costs["skate"] = 1
    own = copy.deepcopy(model.costs)
    own["skate"] = 1
    assert model.costs == {"skate": 1e9}


class Tagged(YAILSClassifier):
    def __init__(self, tag, size=64):
        super().__init__(window=size)
        self.tag, self.size, self.notes = tag, size, []


class TaggedBEXA(BEXAClassifier):
    def __init__(self, tag, size=2):
        super().__init__(max_conditions=size)
        self.tag, self.size, self.notes = tag, size, []


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize(
    ("make", "parameter"),
    [
        (lambda: trained(weather(300), Tagged("eu", 3)), "window"),
        (lambda: TaggedBEXA("eu", 3).fit(*as_frame(weather(300))), "max_conditions"),
    ],
)
def test_a_subclass_is_copied_with_its_own_attributes(make, parameter, duplicate):
    model = make()
    model.notes += ["checked", model]
    twin = duplicate(model)
    assert (type(twin), twin.tag, getattr(twin, parameter)) == (type(model), "eu", 3)
    assert twin.notes == ["checked", twin] and twin.notes is not model.notes
    assert twin.to_bytes() == model.to_bytes()


PRELUDE = """
import atexit, gc, os, signal, sys, threading, time
import numpy as np
from yails_stream import YAILSClassifier

X = np.random.default_rng(0).random((4000, 3))
y = X[:, 0] > 0.5
rows = [dict(enumerate(row)) for row in X.tolist()]
model = YAILSClassifier(window=64)
for x, label in zip(rows[:1000], y.tolist()):
    model.learn_one(x, label)
"""


def run_script(script, *arguments):
    """Return what it prints. Python only prints the errors of handlers and finalizers."""
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script), *map(str, arguments)]
    root = Path(__file__).parents[2]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=180)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_a_signal_handler_saves_a_whole_model_during_any_call(tmp_path):
    script = """
        calls = [
            lambda: model.learn_one(rows[model.n_learned % 4000], bool(y[model.n_learned % 4000])),
            lambda: model.learn_many(*(np.roll(a, -model.n_learned, 0)[:500] for a in (X, y))),
            lambda: model.predict_proba_one(rows[0]),
            lambda: model.explain_one(rows[0]),
            lambda: model.predict_many(X),
            lambda: model.foreground,
            lambda: model.to_bytes(),
        ]
        saved = []

        def save(*_):
            model.save(sys.argv[1])
            saved.append(YAILSClassifier.load(sys.argv[1]))

        signal.signal(signal.SIGTERM, save)
        for n_saved, call in enumerate(calls * 6):
            call()
            threading.Timer(0.002, os.kill, (os.getpid(), signal.SIGTERM)).start()
            while len(saved) == n_saved:
                call()
        whole = YAILSClassifier(window=64)
        for each in saved:
            for row in range(whole.n_learned, each.n_learned):
                whole.learn_one(rows[row % 4000], bool(y[row % 4000]))
            print(each.to_bytes() == whole.to_bytes())
    """
    assert run_script(script, tmp_path / "model") == ["True"] * 42


@pytest.mark.parametrize(
    "start",
    [
        "atexit.register(work)",
        "threading.Thread(target=lambda: (threading.main_thread().join(), work())).start()",
    ],
)
def test_calls_work_after_the_main_script_has_ended(start, tmp_path):
    script = f"""
        def work():
            model.learn_many(X, y)
            model.learn_one({{"new": 1}}, "new")
            model.add_rule("IF new = 1 THEN new")
            model.save(sys.argv[1])
            print((model.predict_many(X) == y).mean() > 0.97, len(model.distill().rules) > 0)

        {start}
    """
    assert run_script(script, tmp_path / "model") == ["True", "True"]
    assert YAILSClassifier.load(tmp_path / "model").n_learned == 5001


def test_a_finalizer_saves_the_model_as_python_ends(tmp_path):
    script = """
        class Keeper:
            def __init__(self):
                self.model, self.path, self.data = model, sys.argv[1], model.to_bytes()

            def __del__(self):
                print(self.model.to_bytes() == self.data)
                self.model.save(self.path)

        keeper = Keeper()
    """
    assert run_script(script, tmp_path / "model") == ["True"]
    assert YAILSClassifier.load(tmp_path / "model").n_learned == 1000


def test_a_finalizer_within_a_change_is_refused_and_does_not_hang():
    script = """
        class Keeper:
            def __del__(self):
                try:
                    outcomes.add(YAILSClassifier.from_bytes(model.to_bytes()).n_learned)
                except RuntimeError as error:
                    outcomes.add("middle" in str(error) and "refused")
                if "refused" not in outcomes:
                    leave_garbage()

        def leave_garbage():
            keeper = Keeper()
            keeper.cycle = keeper

        outcomes = set()
        model.learn_many(X[:10], y[:10], w=0)
        YAILSClassifier.from_bytes(model.to_bytes())
        gc.set_threshold(20, 1, 1000)
        leave_garbage()
        while "refused" not in outcomes:
            model.learn_many(X[:10], y[:10], w=0)
        print(*outcomes - {1000})
    """
    assert run_script(script) == ["refused"]
