"""Every tuned constant, in one record that all models share.

Kernels read it at run time, so trying another value needs no compile.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from yails_stream.compiled.structs import Struct, number


class Tuning(Struct):
    # A new model's extra work
    youth_span: float = number(300.0)  # examples after which half of it is over
    early_replays: float = number(12.0)  # per example
    early_effort: float = number(1400.0)  # bins that extra inventions may look at, per example
    early_refreshes: float = number(2.0)  # rules per example

    x0: float = number(0.5)
    standalone_share: float = number(0.2)
    rarity_step: float = number(0.33)
    lasting_trial: float = number(4000.0)  # examples for which they get full effort, trusted or not
    condition_cost: float = number(
        3.0
    )  # nats, and a share of the gain, that a condition must bring
    condition_share: float = number(0.05)
    x2: float = number(0.0)
    x3: float = number(1.0)
    x4: float = number(1.0)
    ample_cuts: float = number(60.0)
    early_value_replays: float = number(4.0)
    calming_span: float = number(3000.0)
    cut_stride: int = number(4)
    # Recent rules
    surprise: float = number(0.7)  # they are revised when the true class gets less than this
    adapted_share: float = number(0.2)  # of revisions; the others invent
    refreshes: float = number(0.06)  # rules whose condition weights are refreshed, per example
    revisits: float = number(0.03)  # remembered examples checked for a rule, per example
    recent_rules_per_class: int = number(256)  # more only slow the vote down
    narrow_m: float = number(2.0)  # a search draws one of these two for its m-estimate
    broad_m: float = number(10.0)
    quick_fading: float = number(0.84)  # and one of these, the weight kept per 64 examples
    slow_fading: float = number(0.98)
    recent_yielding: float = number(1.0)
    min_recent_effort: float = number(0.2)

    # Lasting rules
    lasting_step: float = number(0.2)
    lasting_damping: float = number(1.0)  # AdaGrad's first sum of squares
    lasting_replays: float = number(2.0)  # per example, at full trust
    lasting_searches: float = number(0.25)  # per example, at full trust
    lasting_first_vote: float = number(0.1)
    lasting_easy_share: float = number(0.015)  # the chance that an easy example counts as hard
    lasting_refits: float = number(0.25)  # bin refinements per hard example
    lasting_min_m: float = number(2.0)  # a search doubles this up to so many times
    lasting_m_doublings: int = number(4)
    lasting_grace: int = number(1000)  # examples for which a new rule is safe from eviction
    lasting_full_trust: float = number(0.45)
    min_lasting_effort: float = number(0.05)
    lasting_rules_per_class: int = number(512)
    lasting_rule_factor: int = number(4)  # times max_rules
    hard_windows: int = number(2)  # the hard examples are this many times the window
    reservoir_windows: int = number(16)  # and the reservoir this many
    class_quota: float = number(0.25)  # share of the reservoir before a common class is thinned

    # Value rules
    value_step: float = number(0.12)
    value_damping: float = number(0.01)
    bias_step: float = number(0.5)
    pair_step: float = number(0.04)
    max_paired: int = number(10)  # with more categories in an example, pairs get no rules
    rate_smoothing: float = number(5.0)
    word_step: float = number(2.0)
    word_damping: float = number(1.0)
    word_margin: float = number(6.0)  # by which the true class must lead before learning stops
    word_dropout: float = number(0.15)
    word_replays: int = number(5)

    # Trust in each count of the vote
    first_doubt: float = number(0.06)
    trust_drift: float = number(2e-6)
    first_lasting_trust: float = number(0.1)
    first_value_trust: float = number(0.2)
    first_word_trust: float = number(0.3)

    # Unknown values
    n_imputations: int = number(12)
    min_neighbours: int = number(64)

    # The foreground
    entry_gain: float = number(4.0)  # nats that a rule must save
    entry_share: float = number(0.003)  # and the share of the label's entropy
    staying_ratio: float = number(0.25)  # of both, to stay
    fresh_gain: float = number(1.0)  # nats saved on examples that came after it was made
    base_rate_share: float = number(0.3)  # how far the default is held to the base rate
    cell_smoothing: float = number(2.0)
    stated_smoothing: float = number(1.0)
    fitted_discount: float = number(0.25)  # the weight of examples that a rule was fitted to
    proposals: int = number(5)  # per review
    reviews_per_horizon: int = number(8)
    horizon_evidence: float = number(3.0)
    horizon_margin: float = number(0.02)  # by which a shorter horizon must predict better

    # Dormant rules
    alarm_level: float = number(6.0)  # nats of evidence that the error rate has jumped
    recall_gain: float = number(5.0)  # nats by which dormant rules must beat the present ones
    concept_span: int = number(512)  # steady examples that make a concept worth keeping


TUNING = Tuning({})


def per_vote(fast: float, steady: float, slow: float, share: float) -> NDArray[np.float32]:
    return np.array([fast, steady, slow, share] * 2, np.float32)


# The four votes of a recent rule. These are vectors, so they are compiled in.
STEPS = per_vote(fast=8.0, steady=2.5, slow=0.6, share=0.0)
REPLAY_STEPS = per_vote(fast=2.0, steady=2.0, slow=0.2, share=0.0)
FADING = per_vote(fast=0.02, steady=0.001, slow=0.0, share=0.005)
FIRST_VOTES = per_vote(fast=0.3, steady=0.1, slow=0.05, share=0.0)
FIRST_RECENT_TRUST = (0.2, 0.25, 0.4, 0.5)


def first_trust() -> list[float]:
    others = TUNING.first_lasting_trust, TUNING.first_value_trust, TUNING.first_word_trust
    return [*FIRST_RECENT_TRUST, *others, 0.0]
