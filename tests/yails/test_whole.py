"""A model is never left half changed: by an interrupt, a fork, or a change of parameters."""

import os
import random
import signal
import threading

import pytest

from tests.yails.streams import as_frame, trained, weather
from yails_stream import YAILSClassifier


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
    model = trained(weather(2000))
    assert min(rule.utility for rule in model.foreground) < 0.9
    model.min_utility = 0.99
    assert model.params["min_utility"] == 0.99
    assert min(rule.utility for rule in trained(weather(2000, seed=1), model).foreground) > 0.95
    for changes in ({"window": 10}, {"costs": {"a": 2}, "seed": 1}, {"min_reliability": 0}):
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
    copy = model.clone(changes, include_attributes=True)
    assert (copy.n_learned, copy.params) == (3000, model.params | changes)
    assert sum(copy.predict_one(x) == y for x, y in weather(200, seed=1)) > 165
    for _ in range(2):
        copy = trained(
            weather(1000, seed=2, unknown=0.1), YAILSClassifier.from_bytes(copy.to_bytes())
        )
    assert sum(copy.predict_one(x) == y for x, y in weather(200, seed=1)) > 165


def test_no_seed_draws_one():
    first, second = (trained(weather(300), YAILSClassifier(seed=None)) for _ in range(2))
    assert first.to_bytes() != second.to_bytes()
    assert YAILSClassifier.from_bytes(first.to_bytes()).seed is None
