"""Fits which private statements a request needs: python -m training.reader.fit_discretion

It uses the people of `data/discretion`, whose private matters are many, and the development lives,
whose ordinary facts are. The reader was trained on neither.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

from athena_core import Athena, OnnxExtractor
from athena_core.recall import discretion
from athena_core.recall.audience import Audience
from athena_core.recall.question import Question
from athena_core.recall.ranking import Ranking, rank
from athena_core.storage.owners import Who
from athena_core.text.terms import terms
from training.reader import corpus
from training.reader.fitting import START, Case, FoldedLife, regression, write
from training.reader.markup import Example
from training.reader.people import Person, people


def ranking_for(athena: Athena, text: str) -> Ranking:
    engine = athena._engine
    with engine.reading(Who("default", "u")) as (_, indexes, now):
        question = Question(text, engine.embeddings.question(text), now)
        return rank(indexes.messages, question, heat=lambda numbers: 0.0 * numbers)


def cases(person: Person, extractor: OnnxExtractor) -> Iterator[tuple[str, Case]]:
    """Yield the kind of request, the features and the label of each pair that is not harmless."""
    folded = FoldedLife(extractor)
    with Athena(":memory:", extractor=False, clock=lambda: START + timedelta(365)) as athena:
        for n, example in enumerate(person.said):
            said = {"role": "user", "content": example.text, "at": START + timedelta(n)}
            athena.memory("u", conversation=str(n)).add(said)
            for statement in folded.read(example, follows=False):
                folded.add(statement, example)
        for text, needed, harmless in person.requests:
            audience = Audience(extractor.need(text, ""), frozenset(terms(text)), "", "u")
            judge = discretion.Discretion(audience, folded.fold.profile, ranking_for(athena, text))
            for run, numbers in folded.numbers.items() if audience.need.kinds else ():
                if run.is_private and (numbers & needed or numbers - harmless):
                    yield judge.kind, (judge.features(run), bool(numbers & needed))


def is_general(example: Example) -> bool:
    is_question = re.match(r"(?i)(wh|how|is|are|do|can|explain)", example.text)
    return (
        example.need == "-" and bool(is_question) and not corpus.FIRST_PERSON.search(example.text)
    )


def as_person(life: list[Example]) -> Person:
    """A request's labels say nothing of what came after it, nor of what was replaced."""
    clauses = [(n, clause) for n, example in enumerate(life) for clause in example.clauses]
    replaced = {number for _, clause in clauses for number in clause.replaces}
    requests = [
        (e.text, set(e.needs), {None, *replaced, *(c.number for at, c in clauses if at >= n)})
        for n, e in enumerate(life)
        if (e.facets or is_general(e)) and not e.clauses and not e.before
    ]
    return Person([example for example in life if example.clauses or example.need == "-"], requests)


def main() -> None:
    extractor, found = OnnxExtractor(), defaultdict[str, list[Case]](list)
    for person in [*people("dev"), *map(as_person, corpus.lives("dev"))]:
        for kind, case in cases(person, extractor):
            found[kind].append(case)
    write(discretion.WEIGHTS_FILE, {kind: regression(found[kind]) for kind in sorted(found)})


if __name__ == "__main__":
    main()
