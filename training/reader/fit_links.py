"""Fits two regressions on the reader's outputs: python -m training.reader.fit_links

One says which earlier statement a new one changes, and the other which facts a request needs. They
are fitted on the lives that the reader was not trained on, and on the clauses that it really finds.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from athena_core import OnnxExtractor
from athena_core.knowledge import succession
from athena_core.knowledge.runs import Run
from athena_core.recall import relevance
from training.reader import corpus
from training.reader.fitting import Case, FoldedLife, regression, write
from training.reader.markup import Example


def cases(life: Sequence[Example], extractor: OnnxExtractor) -> Iterator[tuple[str, Case]]:
    """Yield each pair's kind, its features, and whether it is labelled as linked."""
    folded = FoldedLife(extractor)
    fold, labelled = folded.fold, folded.numbers
    for example in life:
        if example.needs and example.need == "profile" and (table := fold.profile).runs:
            need = extractor.need(example.text, example.before)
            columns = relevance.relevance_features(table.uses, table.bearings(need.facets), need)
            for row, run in enumerate(table.runs):
                features = {name: float(column[row]) for name, column in columns.items()}
                yield "need", (features, not labelled[run].isdisjoint(example.needs))
        # The lives have no times, so a short message is taken to follow the last at once.
        for note in folded.read(example, follows=len(example.text) < 40):
            marked = example.overlapping(note.clause.text)
            new = Run([note], fold.subject_key(note), len(fold.timeline.runs))
            replaced = {number for clause in marked for number in clause.replaces}
            kinds = {"fact": ["fact"], "unsure": ["fact"], "done": ["fact", "todo"]}.get(
                note.clause.kind, []
            )
            for kind in kinds:
                for old, features in fold.timeline.candidates(new, kind):
                    yield kind, (features, not labelled[old].isdisjoint(replaced))
            folded.add(note, example)


def main() -> None:
    extractor, found = OnnxExtractor(), defaultdict[str, list[Case]](list)
    for life in corpus.lives("dev"):
        for kind, case in cases(life, extractor):
            found[kind].append(case)
    write(succession.WEIGHTS_FILE, {kind: regression(found[kind]) for kind in ("fact", "todo")})
    write(relevance.WEIGHTS_FILE, {"need": regression(found["need"])})


if __name__ == "__main__":
    main()
