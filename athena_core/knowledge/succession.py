"""Whether a later statement changes an earlier one: a logistic regression, and a small table."""

from collections.abc import Iterable, Mapping, Set
from pathlib import Path

from athena_core.knowledge.runs import Run
from athena_core.models import regression
from athena_core.readings import Clause
from athena_core.text.lexicon import REGIONS, ROLE_WORDS, SMALL_TALK
from athena_core.text.terms import terms

WEIGHTS_FILE = Path(__file__).with_name("succession.json")

SURE = 0.8  # From this probability, a statement that announces a change ends the earlier.
SURE_OF_ONE_VALUE = 0.3  # The same, where both give a value for a predicate of `ONE_VALUE`.
COMPLETES = 0.4
SAME_TASK = 0.75  # The cosine that a report needs to complete a to-do with which it shares no term.

ONE_VALUE = frozenset(
    {"lives in", "works at", "works as", "manager", "partner", "age", "diet", "phone", "drives"}
    | {"plan", "income"}
)
"""A new value replaces the old, if it comes with a word of change."""
# "I joined Toastmasters" may be a club, and "the office shifted to Leeds" is no new home. With
# these words alone, as in "we have moved in", a statement gives no new value.
_SAID_WITH = {
    "works at": frozenset(
        terms("work job employer hired started role offer left quit new now moved")
    ),
    "lives in": frozenset(terms("live move relocated based settled home house flat place new now")),
}
_INTENDING = frozenset(terms("need todo note self remind still gotta got must want"))
# For these, a new name of the right kind needs no word of change.
_ONE_NAME = {"lives in": "place", "works at": "organisation", "manager": "person"}


def pair_features(
    old: Run, new: Run, cosine: float, best_cosine: float, rare: Set[str]
) -> dict[str, float]:
    """Return the evidence that `new` changes `old`.

    `best_cosine` is with any earlier run, and `rare` has the terms of `new` that few runs have.
    """
    before, after = old.clause, new.clause
    shared = len((old.terms & new.terms) - SMALL_TALK)
    same_predicate = bool(after.predicate) and after.predicate == before.predicate
    same_subject = old.subject == new.subject
    names, numbers = (old.names, new.names), (old.numbers, new.numbers)
    return {
        "bias": 1,
        "cosine": cosine,
        "below the best cosine": best_cosine - cosine,
        "announces a change": new.announced,
        "states an end": after.end,
        "adds a value": after.additive,
        "same predicate": same_predicate,
        "same predicate of one value": same_predicate and same_subject and is_one_valued(new),
        "same facet": after.facet == before.facet,
        "same subject": same_subject,
        "shares a term": shared > 0,
        "shares a rare term": not rare.isdisjoint(old.terms),
        "share of terms": shared / (min(len(old.terms), len(new.terms)) or 1),
        "names the old value": not old.value_terms.isdisjoint(new.terms),
        "shares a name": not names[0].isdisjoint(names[1]),
        "other names": all(names) and names[0].isdisjoint(names[1]),
        "other numbers": all(numbers) and numbers[0].isdisjoint(numbers[1]),
        "follows at once": new.statements[0].follows == old.statements[-1].source,
        "the earlier is an end": before.end,
        "the earlier was ended": old.successor is not None,
        "completes a fact": after.kind == "done" and before.kind == "fact",
    }


def chance_of_change(kind: str, features: Mapping[str, float]) -> float:
    """Return the probability that a "fact" was changed, or a "todo" completed."""
    return regression.chance(WEIGHTS_FILE, kind, features)


def is_one_valued(run: Run) -> bool:
    return run.clause.predicate in ONE_VALUE


def without_rivals(runs: Iterable[Run], nearer: Iterable[Run]) -> list[Run]:
    """Return the user's own facts, less those for which a project's facts give another value."""
    taken = {(run.subject, run.clause.predicate) for run in nearer if is_one_valued(run)}
    return [run for run in runs if (run.subject, run.clause.predicate) not in taken]


def surely_ends(old: Run, new: Run, chance: float | None, *, is_likeliest: bool) -> bool:
    """Tell whether a fact ends another. `chance` is None where one of them has no vector."""
    before, after, said = old.clause, new.clause, new.statements[0]
    is_passing = after.additive or after.temporary or said.until is not None
    if is_passing or said.undated or old.statements[-1].undated:
        return False
    if said.source == old.statements[-1].source or old.subject != new.subject:
        return False
    names_it = bool(old.value_terms) and old.value_terms <= new.terms
    is_announced = new.announced >= (0.4 if names_it else 0.5)
    is_same_slot = bool(after.predicate) and after.predicate == before.predicate
    if len(new.terms) < 2 and not (names_it or after.question or new.names):
        return False  # "Moved!!" does not say from where.
    if is_same_slot and is_one_valued(new) and after.end < 0.5:
        is_other = not (old.value_terms <= new.value_terms or new.value_terms <= old.value_terms)
        if (usual := _SAID_WITH.get(after.predicate)) and (
            new.terms.isdisjoint(usual) or new.terms - SMALL_TALK <= usual
        ):
            return False
        is_likely = is_announced and (chance is None or chance >= SURE_OF_ONE_VALUE)
        if is_other and (is_likely or _are_rival_names(old, new)):
            return True
    if not (is_announced and is_likeliest):
        return False
    # Wrongly ending an allergy is the worst mistake, so the words must name what they end.
    if before.predicate == "allergic to":
        return names_it and after.end >= 0.5
    return (chance or 0) >= (SURE_OF_ONE_VALUE if is_same_slot and names_it else SURE)


def shares_its_matter(todo: Run, report: Run) -> bool:
    """Tell whether a report names what a to-do is about, and not only its verb."""
    wanted = [term for term in terms(todo.clause.text) if term not in _INTENDING]
    return not report.terms.isdisjoint(set(wanted[1:] or wanted) - SMALL_TALK)


def takes_the_role(old: Run, new: Run) -> bool:
    """Tell whether `new` gives a new manager or partner, and `old` speaks of the former one."""
    words = ROLE_WORDS.get(new.clause.predicate, frozenset())
    return new.clause.change >= 0.3 and not words.isdisjoint(old.terms)


def _are_rival_names(old: Run, new: Run) -> bool:
    """Tell whether both values are names that exclude each other, as two towns do."""
    if new.subject.startswith("my ") and new.clause.change < 0.5:
        return False  # Two of "my friend" may be two friends.
    first, second = map(_named_value, (old.clause, new.clause))
    return bool(first and second) and (first in REGIONS) == (second in REGIONS)


def _named_value(clause: Clause) -> str:
    kind = _ONE_NAME.get(clause.predicate)
    return next((n.casefold() for n, k in clause.names if k == kind and n in clause.value), "")
