"""Match a row against every rule of a theory at once, and flexibly against one (section 3.2)."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import WIDTH, load, spread, store
from yails_stream.yails.memory.bins import locate
from yails_stream.yails.state.query import Match
from yails_stream.yails.state.rules import UNKNOWN_BIN, Theory
from yails_stream.yails.state.types import Doubles, Ints


@kernel
def match_row(theory: Theory, n_columns: int, cells: Doubles, match: Match) -> None:
    locate(theory, n_columns, cells, match.bins)
    match_bins(theory, n_columns, match)


@kernel
def match_bins(theory: Theory, n_columns: int, match: Match) -> None:
    """Find the rules that `match.bins` meets, and those that unknown values leave undecided."""
    highest = 0
    for column in range(n_columns):
        highest = max(highest, match.bins[column])
    match.any_unknown, match.any_lacking = False, highest >= UNKNOWN_BIN
    if not match.any_lacking:  # the usual case, with no branch in its loop
        for block in range(len(match.matched) // WIDTH):
            failed = spread(0)
            for column in range(n_columns):
                failed |= load(theory.rules_refusing[column, match.bins[column]], block)
            store(match.matched, block, load(theory.alive, block) & (failed ^ -1))
            store(match.undecided, block, spread(0))
        return
    for block in range(len(match.matched) // WIDTH):
        failed = unknown = spread(0)
        for column in range(n_columns):
            refusing = load(theory.rules_refusing[column, match.bins[column]], block)
            if match.bins[column] == UNKNOWN_BIN:
                unknown |= refusing
                match.any_unknown = 1
            else:
                failed |= refusing
        store(match.matched, block, load(theory.alive, block) & ((failed | unknown) ^ -1))
        store(match.undecided, block, unknown & (failed ^ -1))


@kernel
def call_voters(theory: Theory, match: Match) -> None:
    """List the matching rules, then the undecided recent ones with their chance of matching."""
    match.n_voters = match.n_certain = bits.list_members(match.matched, match.voters)
    match.turnout = match.n_certain + 1
    if match.any_unknown and not theory.is_lasting:
        undecided = match.voters[match.n_certain :]
        for rule in undecided[: bits.list_members(match.undecided, undecided)]:
            whole = (1 << theory.n_conditions[rule]) - 1
            chance = probability(theory, rule, whole, conditions_met(theory, match.bins, rule))
            match.voters[match.n_voters], match.chances_of_match[match.n_voters] = rule, chance
            match.turnout += chance
            match.n_voters += chance > 0


@small_kernel
def conditions_met(theory: Theory, bins: Ints, rule: int) -> int:
    """Return the subset of a rule's conditions that a row meets."""
    met = 0
    for index in range(theory.n_conditions[rule]):
        met |= (theory.allowed[rule, index] >> bins[theory.tested[rule, index]] & 1) << index
    return met


@small_kernel
def probability(theory: Theory, rule: int, wanted: int, given: int) -> float:
    """Formula 2: how likely one subset of a rule's conditions is to hold, given another."""
    n_given = theory.subset_counts[rule, given]
    return float(theory.subset_counts[rule, wanted | given] / n_given) if n_given else 0.0


@kernel
def matching_score(theory: Theory, bins: Ints, rule: int) -> float:
    """Formula 4: the share of a rule's condition weight that a row meets."""
    met = conditions_met(theory, bins, rule)
    score, total = 0.0, 0.0
    for index in range(theory.n_conditions[rule]):
        weight = theory.condition_weights[rule, index]
        total += weight
        if met >> index & 1:
            score += weight
        elif bins[theory.tested[rule, index]] == UNKNOWN_BIN:
            score += weight * probability(theory, rule, 1 << index, met)
    return score / total


@kernel
def covers(theory: Theory, match: Match, rule: int, threshold: float) -> bool:
    """Decide coverage in learning: each condition is met, or unknown and likely enough."""
    if not bits.has(match.undecided, rule):
        return bits.has(match.matched, rule)
    met = conditions_met(theory, match.bins, rule)
    for index in range(theory.n_conditions[rule]):
        if not met >> index & 1 and probability(theory, rule, 1 << index, met) < threshold:
            return False
    return True
