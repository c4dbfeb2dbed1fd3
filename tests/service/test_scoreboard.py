"""The scoreboard against scikit-learn, on the same answers."""

import json
from collections import Counter

import numpy as np
import pytest
from sklearn import metrics

from yails_service.metrics import Scoreboard


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


# Each makes the rare class's probability from noise, the truth and the time from 0 to 1.
RARE_SCORES = {
    "spread": lambda z, y, t: sigmoid(z + 3 * y - 6),
    "narrow": lambda z, y, t: 0.002 + 1e-5 * (z + 3 * y),
    "near one": lambda z, y, t: sigmoid(6 * (z + 3 * y)),
    "mostly tied": lambda z, y, t: np.where(z < 0.5, 0.001, sigmoid(z + 3 * y - 6)),
    "drifting": lambda z, y, t: sigmoid(0.05 * z + 0.1 * y - 6 + np.sin(9 * t)),
}


def many_classes(n, n_classes):
    chance = np.random.default_rng(0)
    truths, z = chance.integers(n_classes, size=n), chance.normal(size=(n, n_classes))
    z[np.arange(n), truths] += 3
    return truths, np.exp(2 * z) / np.exp(2 * z).sum(axis=1, keepdims=True)


def scored(truths, probabilities):
    board, classes = Scoreboard(), list(range(probabilities.shape[1]))
    board.add_many(classes, truths, probabilities.argmax(axis=1), False, probabilities)
    return board


def assert_agrees(scores, truths, probabilities, tolerance):
    answers, n_classes = probabilities.argmax(axis=1), probabilities.shape[1]
    assert scores["n"] == len(truths)
    assert scores["kappa"] == pytest.approx(metrics.cohen_kappa_score(truths, answers))
    loss = metrics.log_loss(truths, probabilities, labels=range(n_classes))
    assert scores["log_loss"] == pytest.approx(loss, rel=1e-5)
    for found in scores["per_class"][:20]:
        is_true, is_given = truths == found["label"], answers == found["label"]
        column = probabilities[:, found["label"]]
        assert found["n"] == is_true.sum()
        assert found["recall"] == is_given[is_true].mean()
        assert found["precision"] == (is_true[is_given].mean() if is_given.any() else None)
        areas = (
            metrics.roc_auc_score(is_true, column),
            metrics.average_precision_score(is_true, column),
        )
        assert (found["roc_auc"], found["pr_auc"]) == pytest.approx(areas, abs=tolerance)


@pytest.mark.parametrize("kind", RARE_SCORES)
def test_a_class_of_two_in_a_thousand(kind):
    chance, n = np.random.default_rng(0), 100_000
    truths = (chance.random(n) < 0.002).astype(int)
    rare = RARE_SCORES[kind](chance.normal(size=n), truths, np.arange(n) / n)
    probabilities = np.c_[1 - rare, rare]
    board = scored(truths, probabilities)
    assert_agrees(board.scores("lifetime"), truths, probabilities, 0.002)
    assert board.n_bytes < 250_000

    table = board.thresholds(1)
    assert (table["n"], table["n_positive"]) == (n, truths.sum())
    rows = table["thresholds"]
    for row, end in zip(rows, [row["threshold"] for row in rows[1:]] + [2], strict=True):
        flagged = rare >= row["threshold"]
        band = flagged & (rare < end)
        # Probabilities are kept in 32 bits, so a few may round up to a threshold.
        assert row["n_flagged"] == pytest.approx(flagged.sum(), abs=2)
        assert row["recall"] == flagged[truths == 1].mean()
        if band.sum() > 100:
            assert row["precision"] == pytest.approx(truths[flagged].mean(), rel=1e-3)
            assert row["observed_rate"] == pytest.approx(truths[band].mean(), rel=1e-3)
            # Merged events take their median probability.
            assert row["mean_probability"] == pytest.approx(rare[band].mean(), rel=0.1)


def test_many_classes():
    truths, probabilities = many_classes(12_050, 150)
    board = scored(truths, probabilities)
    assert_agrees(board.scores("lifetime"), truths, probabilities, 0.005)
    assert_agrees(board.scores("recent"), truths[-1050:], probabilities[-1050:], 1e-9)
    assert board.n_bytes < 3_000_000


def test_batches_reads_and_saves_change_no_figure():
    """Classes arrive one by one, as they do at a model; a batch names them all at once."""
    truths, probabilities = many_classes(9000, 6)
    truths = np.minimum(truths, np.arange(9000) // 500)
    n_known = np.append(0, np.maximum.accumulate(truths)[:-1] + 1)
    probabilities[np.arange(6) >= n_known[:, None]] = 0
    answers = np.where(n_known > 0, probabilities.argmax(axis=1), -1)
    classes = list("abcdef")

    singly, in_batches = Scoreboard(), Scoreboard()
    for truth, answer, row, n in zip(truths, answers, probabilities, n_known, strict=True):
        given = classes[answer] if n else None
        singly.add(classes[truth], given, "foreground", classes, row[:n].tolist())
    for part in np.split(np.arange(9000), [1, 99, 100, 777, 4100, 4101]):
        in_batches.add_many(classes, truths[part], answers[part], True, probabilities[part])
        in_batches.scores("lifetime")
        in_batches = Scoreboard.from_json(json.loads(json.dumps(in_batches.to_json())))
    for span in ("recent", "lifetime"):
        assert singly.scores(span) == in_batches.scores(span)
        assert singly.thresholds("f", span) == in_batches.thresholds("f", span)
    assert singly.history() == in_batches.history()
    assert singly.timeline("f") == in_batches.timeline("f")


def test_a_class_over_time_with_corrections_and_after_an_upgrade():
    truths, answers = np.random.default_rng(0).integers(20, size=(2, 20_950))
    board = Scoreboard()
    board.add_many(range(20), truths[:20_000], answers[:20_000])
    for key in range(20_000, 20_950):
        board.add(int(truths[key]), int(answers[key]), "prior", key=key)
    for key in range(20_000, 20_950, 7):  # some were folded, and some were not
        board.correct(int(truths[key]), 3, int(answers[key]), "prior", key=key)
        truths[key] = 3

    def counted(start, end):
        had, flagged = truths[start:end] == 3, answers[start:end] == 3
        return [end, end - start, had.sum(), flagged.sum(), (had & flagged).sum()]

    blocks = [list(block.values()) for block in board.timeline(3)["blocks"]]
    assert blocks == [counted(at, min(at + 100, 20_950)) for at in range(900, 20_950, 100)]
    assert board.timeline(19)["blocks"] == []

    saved = board.to_json()
    start = saved.pop("timeline")["n"]
    first, *_, last = Scoreboard.from_json(saved).timeline(3)["blocks"]
    assert list(first.values()) == counted(start, start // 100 * 100 + 100)
    assert list(last.values()) == blocks[-1]


def test_the_baselines_guess_the_commonest_and_the_last_label():
    labels = np.random.default_rng(0).choice(list("abc"), 2550).tolist()
    board, counts, commonest, hits = Scoreboard(), Counter(), None, []
    for label, last in zip(labels, [None, *labels], strict=False):
        board.add(label, "a", "prior")
        hits.append((label == "a", label == commonest, label == last))
        counts[label] += 1
        if counts[label] > counts[commonest]:
            commonest = label
    spans = [(board.scores("lifetime"), hits), (board.scores("recent"), hits[1500:])]
    for scores, part in [*spans, (board.history()[-1], hits[1500:2500])]:
        found = [scores[f"{kind}accuracy"] for kind in ("", "majority_", "last_label_")]
        assert found == pytest.approx(np.mean(part, axis=0))
    assert board.scores("lifetime")["log_loss"] is None


def test_a_scoreboard_of_format_1_goes_on():
    marks = [[0, 0, 0, 0, 0], [100, 80, 60, 50, 10]]
    old = {"totals": [199, 159, 120, 100, 20], "marks": marks, "majority": 1, "last": "x"}
    board = Scoreboard.from_json({**old, "counts": [["x", 79], [1, 120]]})
    board.add(1, 1, "prior", [1, "x"], [0.5, 0.5])
    scores = board.scores("lifetime")
    assert (scores["n"], scores["accuracy"], scores["majority_accuracy"]) == (200, 0.8, 0.605)
    assert [(found["label"], found["n"]) for found in scores["per_class"]] == [("x", 0), (1, 1)]
    assert [point["n"] for point in board.history()] == [100, 200]


def test_an_empty_scoreboard_has_no_figures():
    board = Scoreboard.from_json(Scoreboard().to_json())
    assert set(board.scores("recent", ["a"])["per_class"][0].values()) == {"a", 0, None}
    assert board.scores("lifetime")["per_class"] == board.history() == []
    assert board.thresholds("a")["thresholds"][0]["precision"] is None
