"""The foreground as people read it: chosen, steady, honest, and brought back with its concept."""

import itertools

import numpy as np

from tests.yails.streams import accuracy, trained, weather
from yails_stream import YAILSClassifier


def test_a_steady_stream_keeps_its_wordings_and_most_answers_come_from_them():
    examples, wordings = list(weather(16_000)), []
    model = trained(examples[:6000])
    for start in range(6000, 15_000, 1000):
        wordings.append(set(map(str, trained(examples[start : start + 1000], model).foreground)))
    assert np.mean([len(a ^ b) / len(a | b) for a, b in itertools.pairwise(wordings)]) <= 0.1
    answers = [(model.answer_one(x), y) for x, y in examples[15_000:]]
    alone = [answer.label == y for answer, y in answers if answer.source == "foreground"]
    assert len(alone) > 950
    assert np.mean(alone) > 0.92


def test_an_id_and_a_version_mean_one_wording_whose_record_is_exact():
    examples, model, first_seen = list(weather(3000, noise=0.15)), YAILSClassifier(window=200), {}
    for stop in range(150, 3001, 150):
        trained(examples[stop - 150 : stop], model)
        for rule in model.foreground + model.best_background(150):
            then, since = first_seen.setdefault((rule.id, rule.version), (rule, stop))
            labels = [y for x, y in examples[since:stop] if rule.matches(x)]
            assert str(rule) == str(then)
            assert rule.n_matched - then.n_matched == len(labels)
            assert rule.n_right - then.n_right == labels.count(rule.label)


def seasons(n_rounds, span=2500):
    swap = {"play": "stay", "stay": "skate", "skate": "play"}
    for season in range(2 * n_rounds):
        yield [(x, swap[y] if season % 2 else y) for x, y in weather(span, seed=season)]


def test_a_concept_that_returns_is_recalled():
    on, off = YAILSClassifier(), YAILSClassifier(redundancy="full")
    scores, foregrounds = [], []
    for season in seasons(2):
        scores.append([(accuracy(m, season[:300]), accuracy(m, season[300:])) for m in (on, off)])
        foregrounds.append({rule.id for rule in on.foreground})
    (early, steady), (early_off, _) = np.mean(scores[2:], axis=0)
    assert early > steady - 0.05
    assert early > early_off
    assert (on.n_recalls, off.n_recalls) == (2, 0)
    assert foregrounds[0] & foregrounds[2]


def test_the_counts_are_the_moves_into_and_out_of_the_foreground():
    model, before, moves = YAILSClassifier(), set(), np.zeros(2, int)
    for x, y in itertools.chain.from_iterable(seasons(2, span=1500)):
        version = model.foreground_version
        model.learn_one(x, y)
        if model.foreground_version != version:
            after = {rule.id for rule in model.foreground}
            moves += len(after - before), len(before - after)
            before = after
    assert moves.tolist() == [model.n_promotions, model.n_demotions]
    assert before == {rule.id for rule in model.foreground}
