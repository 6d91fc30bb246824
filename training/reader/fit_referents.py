"""Fits which statements a request to forget means: python -m training.reader.fit_referents"""

from collections.abc import Iterator, Sequence

from athena_core import OnnxExtractor
from athena_core.knowledge import referents
from athena_core.knowledge.runs import Run
from athena_core.models.regression import log_odds
from athena_core.notes import Statement
from training.reader import corpus
from training.reader.fitting import FoldedLife, regression, write
from training.reader.markup import Example

Request = tuple[dict[Run, dict[str, float]], set[Run]]
"""The evidence for each statement, and those that are meant."""


def requests(life: Sequence[Example], extractor: OnnxExtractor) -> Iterator[Request]:
    folded = FoldedLife(extractor)
    for n, example in enumerate(life):
        numbers = {
            k for clause in example.clauses if clause.kind == "forget" for k in clause.replaces
        }
        runs = folded.fold.timeline.runs
        for clause in extractor.read(example.text, example.before) if numbers else ():
            if clause.kind == "forget" and clause.vector:
                said = Statement(source="", at=0, number=n, clause=clause, follows=str(n - 1))
                features = referents.named_features(Run([said], "", len(runs)), runs)
                yield features, {run for run in features if folded.numbers[run] & numbers}
        for statement in folded.read(example, follows=True):
            folded.add(statement, example)


def main() -> None:
    extractor, file = OnnxExtractor(), referents.WEIGHTS_FILE
    found = [request for life in corpus.lives("dev") for request in requests(life, extractor)]
    named = regression([(features[r], r in meant) for features, meant in found for r in features])
    write(file, {"named": named})
    matter = []
    for features, meant in found:
        odds = {run: log_odds(file, "named", features[run]) for run in features}
        if (best := max(odds, key=odds.__getitem__, default=None)) in meant:
            others = (run for run in odds if run is not best)
            matter += ((referents.matter_features(r, odds[r], best), r in meant) for r in others)
    write(file, {"named": named, "matter": regression(matter)})


if __name__ == "__main__":
    main()
