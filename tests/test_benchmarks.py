"""The benchmark harness measures what it says, judged by scikit-learn, River and worked cases."""

import gzip
import json
import math
import random
from functools import partial

import numpy as np
import pytest
import sklearn.metrics
from river import evaluate, forest, naive_bayes
from river import metrics as river_metrics

from benchmarks import datasets, kept, metrics, synthetic
from benchmarks.field import protocols as field
from benchmarks.field import report
from benchmarks.streams import moa, protocols, yails
from yails_stream import YAILSClassifier


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "streams").mkdir()
    text = "size,code,class\n1.5,07,a\n?,?,b\n3,7,a\n"
    (tmp_path / "streams/tiny.csv.gz").write_bytes(gzip.compress(text.encode()))
    entry = {"file": "streams/tiny.csv.gz", "nominal": ["code"], "order": "as published"}
    (tmp_path / "manifest.json").write_text(json.dumps({"tiny": entry, "spam": entry}))
    return tmp_path


def test_a_folder_is_read_by_its_manifest(folder):
    assert datasets.stream_names(folder) == ["tiny"]
    assert list(datasets.load("tiny", folder)) == [
        ({"size": 1.5, "code": "07"}, "a"),
        ({"size": None, "code": None}, "b"),
        ({"size": 3.0, "code": "7"}, "a"),
    ]


def test_a_split_is_a_repeatable_partition():
    table = synthetic.stream(100)
    train, test = table.split(seed=3)
    assert (len(train), len(test)) == (70, 30)
    assert sorted(map(str, [*train, *test])) == sorted(map(str, table))
    assert table.split(seed=3) == (train, test) != table.split(seed=4)


def test_scores_agree_with_scikit_learn_and_an_abstention_is_wrong():
    rng = random.Random(0)
    truth = rng.choices("abc", weights=[6, 3, 1], k=500)
    answers = [y if rng.random() < 0.6 else rng.choice(["a", "b", None]) for y in truth]
    named = [answer or "abstained" for answer in answers]
    assert metrics.accuracy(truth, answers) == sklearn.metrics.accuracy_score(truth, named)
    kappa = sklearn.metrics.cohen_kappa_score(truth, named)
    assert metrics.kappa(truth, answers) == pytest.approx(kappa)
    f1 = sklearn.metrics.f1_score(truth, named, labels=list("abc"), average="macro")
    assert metrics.macro_f1(truth, answers) == pytest.approx(f1)


def test_temporal_kappa_is_the_gain_over_the_last_label():
    # The last label is right on 3 of these 5, and the answers on 4.
    assert metrics.temporal_kappa("aaabb", "aaaab") == pytest.approx((0.8 - 0.6) / (1 - 0.6))


def test_log_loss_is_finite_for_a_certain_mistake():
    assert metrics.log_loss([1.0, 0.5, 0.0]) == pytest.approx(math.log(2e6) / 3)


def test_each_row_is_predicted_before_it_is_learned():
    stream = synthetic.stream(300, n_classes=3)
    theirs = evaluate.progressive_val_score(
        stream, naive_bayes.GaussianNB(), river_metrics.Accuracy()
    )
    ours = protocols.score_and_time(naive_bayes.GaussianNB(), stream)
    # River leaves out the first row, on which the model abstains.
    assert ours["accuracy"] == pytest.approx(theirs.get() * 299 / 300)


@pytest.mark.parametrize("new_model", [partial(forest.ARFClassifier, 3, seed=0), YAILSClassifier])
def test_queries_that_ride_along_equal_passes_of_their_own(new_model, monkeypatch):
    monkeypatch.setattr(protocols, "UNKNOWN_QUERIES", 200)
    stream = synthetic.stream(400, n_classes=3)
    blanked = protocols.without_unknown_keys(protocols.with_unknowns(stream))
    hard = protocols.HardQueries(stream, blanked, delay=20)
    protocols.score_and_time(new_model(), stream, hard)

    late, plain, late_answers, blanked_answers = new_model(), new_model(), [], []
    for position, (x, y) in enumerate(stream):
        late_answers.append(late.predict_one(x))
        if position >= 20:
            late.learn_one(stream.rows[position - 20], stream.labels[position - 20])
        blanked_answers.append(plain.predict_one(blanked.rows[position]))
        plain.learn_one(x, y)
    assert hard.figures() == {
        "late_accuracy": metrics.accuracy(stream.labels, late_answers),
        "unknown_accuracy": metrics.accuracy(stream.labels[::2], blanked_answers[::2]),
    }


def test_every_learner_loses_the_same_quarter_of_the_values():
    stream = synthetic.stream(1_000)
    blanked = protocols.with_unknowns(stream)
    assert blanked == protocols.with_unknowns(stream)
    known = protocols.without_unknown_keys(blanked).rows
    assert sum(map(len, known)) / 10_000 == pytest.approx(0.75, abs=0.02)
    assert all(x.items() <= whole.items() for x, whole in zip(known, stream.rows, strict=True))


def test_turnover_compares_foregrounds_a_thousand_events_apart():
    foregrounds = [{"a": 1, "b": 3}] * 4 + [{"b": 3, "c": 2}]
    assert yails.readability(foregrounds) == pytest.approx(
        {"foreground_rules": 2, "conditions": 2.1, "most_conditions": 3, "turnover": 2 / 3}
    )


def test_moa_is_told_the_nominal_columns_and_the_unknowns(folder):
    assert moa.to_arff(datasets.load("tiny", folder)).splitlines()[1:] == [
        "@attribute a0 numeric",
        "@attribute a1 {0,1}",
        "@attribute a2 {0,1}",
        "@data",
        "1.5,0,0",
        "?,?,1",
        "3.0,1,0",
    ]


def test_moa_votes_are_normalised_and_no_vote_is_an_abstention():
    figures = moa.score_votes(list("abba"), [[0.0, math.nan], [2.0], [1.0, 3.0], [8.0, 2.0]])
    assert figures["accuracy"] == 0.5
    assert figures["log_loss"] == pytest.approx(metrics.log_loss([0, 0, 0.75, 0.8]))


def test_calibration_error_is_the_gap_within_each_tenth():
    sureness, right = [0.95] * 4 + [0.5] * 4, [True] * 3 + [False] + [True, False] * 2
    assert metrics.calibration_error(sureness, right) == pytest.approx(0.2 * 4 / 8)


def numbered(labels, job, **details):
    rows = [{"place": float(place)} for place in range(len(labels))]
    return datasets.FieldStream("numbered", rows, list(labels), [], False, job, **details)


class Spy:
    """Answers with the number of rows that it has learned, online or in a batch."""

    n_learned = 0

    def predict_proba_one(self, x):
        return {self.n_learned: 1.0}

    def learn_one(self, x, y):
        assert x["place"] == self.n_learned
        self.n_learned += 1

    def fit(self, X, y):
        self.n_learned = len(y)

    def predict(self, X):
        return [self.n_learned] * len(X)


@pytest.mark.parametrize(("job", "delay"), [("rare", 1_000), ("long", 0)])
def test_no_field_learner_sees_a_label_before_it_is_due(job, delay):
    stream = numbered("ab" * 2_000, job)
    online = field.answer_online(Spy(), stream)
    assert [answer.label for answer in online] == [max(0, i - delay) for i in range(4_000)]
    retrained, _ = field.answer_retrained(Spy(), np.zeros(4_000), stream)
    due = [max(0, i // 200 * 200 - delay) or None for i in range(4_000)]
    assert [answer.label for answer in retrained] == due


def test_a_rare_stream_is_scored_on_its_last_four_fifths():
    stream = numbered("yn" + "nnnynnny", "rare", positive="y")
    scores = [0.0, 1.0, 0.1, 0.1, 0.1, 0.9, 0.1, 0.1, 0.4, 0.2]
    answers = [
        field.Answer.of("n", {"y": p, "n": 1 - p}, y, "y")
        for p, y in zip(scores, stream.labels, strict=True)
    ]
    figures = field.score(stream, answers)
    assert figures["roc_auc"] == pytest.approx(11 / 12)
    assert figures["score_over_rate"] == pytest.approx(1.0)


class Echo:
    """Scores every row by whether the last label that it learned was the rare one."""

    def __init__(self, stream):
        self.stream, self.places = stream, []

    def predict_proba_one(self, x):
        assert len(self.places) == x["place"] // 4 * 4  # all earlier blocks, and none of its own
        chance = 0.75 if self.places and self.stream.labels[self.places[-1]] == "y" else 0.25
        return {"y": chance, "n": 1 - chance}

    def learn_one(self, x, y):
        assert y == self.stream.labels[int(x["place"])]
        self.places.append(int(x["place"]))


@pytest.mark.parametrize(
    ("order", "places"),
    [("mixed", [0, 1, 2, 3]), ("rare last", [0, 2, 3, 1]), ("rare first", [1, 0, 2, 3])],
)
def test_a_file_is_answered_and_then_learned_in_its_order(order, places):
    stream = numbered("nynn" * 10, "rare", positive="y")
    model = Echo(stream)
    assert len(field.answer_in_files(model, stream, order)) == 40
    assert model.places == [start + place for start in range(0, 40, 4) for place in places]


def test_labels_in_files_are_reported_for_each_order(capsys):
    figures = field.score_in_files(Echo, numbered("nynn" * 10, "rare", positive="y"))
    report.print_all({("yails", "numbered"): figures}, {"numbered": "rare"})
    printed = capsys.readouterr().out
    assert "ROC-AUC, labels in files: mixed / rare last / rare first" in printed
    assert "| numbered | 0.500 / 0.500 / 0.500 |" in printed
    assert "| numbered | 1.00 / 3.00 / 1.00 |" in printed


def test_a_field_stream_whose_job_has_no_protocol_is_passed_over(tmp_path):
    entries = {"clicks": {"job": "rare"}, "payments": {"job": "profiles"}}
    (tmp_path / "field.json").write_text(json.dumps(entries))
    assert datasets.field_jobs(tmp_path) == {"clicks": "rare"}


def test_only_returning_concepts_are_scored():
    stream = numbered("a" * 8_000, "recurring", span=2_000, concepts=2)
    wrong = {*range(4_000), *range(4_000, 4_250), *range(7_900, 8_000)}
    answers = [field.Answer("b" if i in wrong else "a") for i in range(8_000)]
    assert field.score(stream, answers) == {"after_return": 0.75, "end_of_span": 0.95}


def test_kept_figures_are_measured_once(tmp_path):
    measure = iter([{"accuracy": 0.5}, {"accuracy": 0.6}]).__next__
    found = [kept.figures(measure, "run", folder) for folder in (tmp_path, tmp_path, None)]
    assert [figures["accuracy"] for figures in found] == [0.5, 0.5, 0.6]
