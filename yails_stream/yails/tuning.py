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
    early_replays: float = number(16.0)  # through the recent votes, per example
    early_value_replays: float = number(20.0)  # and through the value rules
    early_effort: float = number(1400.0)  # bins that extra inventions may look at, per example
    early_refreshes: float = number(2.0)  # rules per example

    cut_stride: int = number(4)  # a sampled search compares columns on every so many cuts

    # Recent rules
    surprise: float = number(0.65)  # they are revised when the true class gets less than this
    adapted_share: float = number(0.2)  # of revisions; the others invent
    refreshes: float = number(0.04)  # rules whose condition weights are refreshed, per example
    opinion_refreshes: float = number(0.06)  # the same, where those weights decide
    revisits: float = number(0.03)  # remembered examples checked for a rule, per example
    recent_rules_per_class: int = number(128)  # more only slow the vote down
    min_recent_rules: int = number(384)
    narrow_m: float = number(1.0)  # a search draws one of these two for its m-estimate
    broad_m: float = number(5.0)
    quick_fading: float = number(0.84)  # and one of these, the weight kept per 64 examples
    slow_fading: float = number(0.98)
    calming_span: float = number(3000.0)  # steady examples after which half as many prompt one
    min_recent_effort: float = number(0.2)

    # Lasting rules
    reservoir_windows: int = number(16)  # the reservoir's size, in windows
    class_quota: float = number(0.25)  # its share that a class fills before it is thinned
    hard_windows: int = number(2)  # the hard examples' size, in windows
    lasting_easy_share: float = number(0.015)  # the chance that an easy example joins them
    lasting_refits: float = number(0.25)  # bin refinements per hard example
    lasting_rules_per_class: int = number(512)
    lasting_rule_factor: int = number(4)  # their most, in times `max_rules`
    lasting_grace: int = number(1000)  # examples for which a new rule is safe from eviction
    lasting_min_m: float = number(2.0)  # a search doubles this up to so many times
    lasting_m_doublings: int = number(4)
    lasting_first_vote: float = number(0.15)
    lasting_step: float = number(0.17)
    lasting_damping: float = number(1.0)  # AdaGrad's first sum of squares
    lasting_replays: float = number(2.0)  # per example, at full effort
    lasting_searches: float = number(0.25)
    lasting_full_trust: float = number(0.4)  # which earns full effort
    lasting_trial: float = number(4000.0)  # examples that get it whatever the trust
    min_lasting_effort: float = number(0.05)

    # Value rules
    value_step: float = number(0.12)
    pair_step: float = number(0.04)
    bias_step: float = number(0.5)
    value_damping: float = number(0.01)
    rarity_step: float = number(0.33)  # steps grow by this for each nat of the minority's rarity
    max_paired: int = number(10)  # with more categories in an example, pairs get no rules
    rate_smoothing: float = number(5.0)
    word_step: float = number(2.0)
    word_damping: float = number(1.0)
    word_margin: float = number(6.0)  # by which the true class must lead before learning stops
    word_dropout: float = number(0.15)
    word_replays: int = number(5)

    # Mixing the counts of the vote
    first_lasting_trust: float = number(0.1)
    first_value_trust: float = number(0.4)
    first_word_trust: float = number(0.3)
    first_list_trust: float = number(0.05)
    first_doubt: float = number(0.06)  # the variance of each trust at the start
    trust_drift: float = number(3e-6)  # and what each example adds to it
    class_bias_step: float = number(0.002)
    new_class_handicap: float = number(0.25)  # the share of its log-odds that it starts behind by

    # Unknown values
    n_imputations: int = number(12)
    min_neighbours: int = number(64)

    # The foreground
    entry_gain: float = number(4.0)  # nats that a rule must save
    entry_share: float = number(0.003)  # and the share of the label's entropy
    staying_ratio: float = number(0.25)  # of both, to stay
    fresh_gain: float = number(1.0)  # nats saved on examples that came after it was made
    condition_cost: float = number(3.0)  # nats that each condition must bring
    condition_share: float = number(0.05)  # and the share of its rule's gain
    standalone_share: float = number(0.2)  # of its log odds ratio, that a rule must have alone
    base_rate_share: float = number(0.3)  # how far the default is scored by the base rate
    cell_smoothing: float = number(2.0)  # imaginary examples, in choosing rules
    stated_smoothing: float = number(2.0)  # and in stating their probabilities
    fitted_discount: float = number(0.25)  # the weight there of examples that a rule was fitted to
    proposals: int = number(5)  # per review, and one more for each that is good
    reviews_per_horizon: int = number(8)
    horizon_margin: float = number(0.02)  # by which a shorter horizon must predict better
    horizon_evidence: float = number(3.0)  # nats beyond that, before the horizon moves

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
    return [*FIRST_RECENT_TRUST, *others, TUNING.first_list_trust, 0.0]
