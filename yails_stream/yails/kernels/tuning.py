"""Every tuned constant. Kernels read them at run time, so trying another value needs no compile.

Where a second value is named `rare_`, it holds while there is only one common class. Then the
examples that matter are few, and each is replayed many times. `benchmarks.ablation` shows what
each mechanism is worth.
"""

from __future__ import annotations

from yails_stream.compiled.structs import Struct, number


class Tuning(Struct):
    # Sizes
    memory_windows: int = number(16)  # the memory's examples, in windows
    rules_per_class: int = number(512)
    total_cuts: int = number(768)  # shared among the columns

    # Classes
    rare_share: float = number(0.25)  # of the usual class's share, below which a class is rare
    rare_mix: float = number(0.28)  # the rare classes' share of the replays
    lift_sampling: float = number(0.5)  # a common example is kept this much more, per unit of lift
    rate_horizon: float = number(40.0)  # examples of a rare class that its current rate rests on

    # Weights that train on arrival
    fast_step: float = number(8.5)
    steady_step: float = number(2.3)
    slow_step: float = number(0.4)
    fast_fading: float = number(0.02)
    steady_fading: float = number(0.001)
    first_points: float = number(0.33)  # of a rule that was found on the latest examples
    min_replayed: float = number(0.125)  # the least coefficient of the replayed weight
    sorted_run: int = number(20)  # examples of one class in a row that are taken for a sorted file
    sorted_share: float = number(0.3)  # if they are this share of all that are remembered of it
    blend_variance: float = number(0.07)  # of each coefficient of the blend, at first
    blend_drift: float = number(5e-06)  # and what each example adds to it

    # Replay
    replays: float = number(2.5)  # per example
    rare_replays: float = number(1.5)
    word_replays: float = number(3.0)  # more, for an example with tokens
    rare_recency: float = number(0.55)  # the share of replays that favour the latest examples
    step: float = number(0.125)
    rare_step: float = number(0.022)
    growth: float = number(0.25)  # of the step, for each point that a weight has, up to 1
    prompt_replays: float = number(0.3)  # more, that come with the rare labels themselves
    max_rare_replays: float = number(200.0)  # for each rare example
    shrinking: float = number(0.14)  # of a weight, for each unit of squared error
    rare_shrinking: float = number(3.0)
    usual_part: float = number(0.33)  # the replayed weight's part in the blend at the usual effort

    # Categories and words
    count_smoothing: float = number(0.18)  # imaginary examples of the smaller classes
    share_smoothing: float = number(5.0)  # and of all classes
    first_factor: float = number(0.1)
    lift_step: float = number(0.012)
    other_step: float = number(0.12)  # of the factors for a value's shares and its novelty
    pair_part: float = number(0.35)  # of those steps
    burst_hiding: float = number(2.0)  # replays that hide an id's burst, per unit of burstiness
    most_hidden: float = number(0.5)
    max_paired: int = number(10)  # with more categories in an example, pairs get no rules
    word_step: float = number(4.0)
    word_margin: float = number(4.0)  # by which the true class must lead before learning stops
    word_dropout: float = number(0.12)

    # Search
    surprise: float = number(0.65)  # an example whose class gets less may prompt a search
    recent_searches: float = number(0.04)  # per surprise
    hard_searches: float = number(0.08)  # per replayed mistake
    rare_hard_searches: float = number(0.035)
    easy_share: float = number(0.06)  # the chance that an easy example joins the hard ones
    residual_share: float = number(0.3)  # of searches among those; the others use the m-estimate
    residual_m: float = number(3.0)
    rare_residual_m: float = number(6.0)
    max_m: float = number(9.0)
    column_share: float = number(0.35)  # that each step sees
    n_steps: int = number(5)
    crowd: int = number(128)  # rules that an example meets, past which a new one evicts one of them
    copied_points: float = number(0.5)  # from which the pool copies a rare class's scorecard rule
    grace: int = number(500)  # examples for which a new rule is safe from eviction
    early_recent: float = number(0.4)

    # A new model's extra work, per example
    early_span: float = number(175.0)  # examples of each class, after which half of it is over
    early_classes: int = number(8)  # the most that count
    early_replays: float = number(5.0)
    early_searches: float = number(4.0)

    # Dormant concepts
    alarm_level: float = number(5.5)  # nats of evidence that the error rate has jumped
    recall_gain: float = number(5.0)  # nats by which dormant rules must beat the present ones
    concept_span: int = number(512)  # steady examples that make a concept worth keeping
    change_loss: float = number(7.5)  # nats that its rules must lose for a concept to have ended

    # What the scorecard's rules cost, in nats
    ridge: float = number(1.0)  # twice that of a squared point, while points are few
    least_ridge: float = number(0.3)  # the share of it that is left where rules are cheap
    condition_cost: float = number(4.0)
    id_cost: float = number(0.35)  # of a category's cost, more for each doubling of many values
    entry_share: float = number(0.15)  # times `min_utility`, of what the whole scorecard saves
    staying_share: float = number(0.8)  # of those two, that a rule must go on saving
    change_share: float = number(0.002)  # of the labels' entropy, that a change must save
    rare_rewording: float = number(0.1)  # the share of a new wording's usual margin
    optimism: float = number(0.7)  # the share of its points that a rule loses if it only just pays
    rounding_loss: float = number(1.2)  # that a rounder threshold may cost
    broadest: float = number(0.6)  # a rule matches no more, where the rest can have their own
    bursty: float = number(0.1)  # the burstiness past which an id is judged only by its band
    band_smoothing: float = number(0.2)  # imaginary examples of the class, in an id's lift
    stale_share: float = number(0.1)  # of a list's examples, that must move before it is reworded

    # Its reviews
    sample_windows: int = number(4)  # of the latest examples
    per_class: int = number(128)  # or so many for each class, if that is more
    reviews_per_sample: float = number(2.0)
    steady_wait: float = number(0.25)  # of a concept's age, which is the least wait for a review
    urgency: float = number(20.0)  # more examples that one counts for, for each nat of excess loss
    max_urgency: float = number(7.0)
    rare_urgency: float = number(2.0)  # what all the rare examples count for, beside all the others
    revisions: int = number(1)  # failures, after which a review searches no more rules anew
    proposals: int = number(4)  # and tries no more new ones


TUNING = Tuning({})
