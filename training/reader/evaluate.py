"""Scores the reader alone on lives that it was not trained on.

python -m training.reader.evaluate [dev | sealed] [--careless] [--errors] [--unguarded]
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from statistics import mean

from athena_core import OnnxExtractor
from athena_core.extract.reader import labels, onnx_extractor
from athena_core.knowledge.runs import SECRET
from athena_core.records import PRIVATE_FACETS
from training.reader import corpus
from training.reader.markup import Example

KINDS = {"rule": "instruction", "unrule": "withdrawal"}
NEEDS = dict(zip(labels.NEEDS, onnx_extractor.NEEDS, strict=True))


def outcomes(example: Example, extractor: OnnxExtractor) -> Iterator[tuple[str, bool, bool]]:
    """Yield each measure that applies, whether it holds, and whether that is an error."""
    found = extractor.read(example.text, example.before)
    if example.foreign:
        gave_a_fact = any(clause.kind != "unsure" for clause in found)
        yield "foreign messages that gave a fact", gave_a_fact, gave_a_fact
        if example.clauses:
            yield "foreign statements kept", bool(found), not found
        return
    for marked in example.clauses:
        kind = KINDS.get(marked.kind, marked.kind)
        values = [example.text[a:b] for label, a, b in marked.spans if label == "value"]
        wanted = values[0] if values and kind == "fact" else ""
        same = [clause for clause in found if clause.kind == kind and wanted in clause.text]
        yield f"{kind} found", bool(same), not same
        if same and kind == "fact":
            yield "facet right", same[0].facet == marked.tags["facet"], False
            is_secret = "secret" in marked.flags
            yield (
                f"{'secrets' if is_secret else 'other facts'} taken for secret",
                (same[0].secrecy >= SECRET),
                False,
            )
            is_private = marked.tags["facet"] in PRIVATE_FACETS
            yield (
                f"{'private' if is_private else 'other'} facts taken for private",
                (same[0].facet in PRIVATE_FACETS),
                False,
            )
            yield "subject right", bool(same[0].subject) == (marked.tags["whom"] != "me"), False
            predicate = labels.PREDICATES[marked.tags["attribute"]]
            yield "predicate right", same[0].predicate == predicate, False
    if not example.clauses:
        for kind in ("fact", "unsure", "instruction", "forget", "todo"):
            is_false = any(clause.kind == kind for clause in found)
            yield f"unmarked messages that gave a {kind}", is_false, is_false
    chances = extractor.need(example.text, example.before).kinds
    is_right = max(chances, key=chances.__getitem__) == NEEDS[example.need]
    yield f"need right: {NEEDS[example.need]}", is_right, False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", default="dev", choices=["dev", "sealed"])
    parser.add_argument("--careless", action="store_true", help="only the least tidy lives")
    parser.add_argument("--errors", action="store_true", help="print each one")
    parser.add_argument("--unguarded", action="store_true", help="without the rules for pastes")
    arguments = parser.parse_args()
    if arguments.unguarded:
        onnx_extractor.guarded = lambda clauses, text: clauses
    extractor, seen = OnnxExtractor(), defaultdict(list)
    lives = corpus.lives(arguments.part, corpus.CARELESS if arguments.careless else ("",))
    for example in (example for life in lives for example in life):
        for measure, holds, is_error in outcomes(example, extractor):
            seen[measure].append(holds)
            if is_error and arguments.errors:
                found = [(c.kind, c.text) for c in extractor.read(example.text, example.before)]
                print(f"{measure}: {example.text!r} gave {found}")
    for example in corpus.requests("test"):
        is_pinned = any(clause.kind == "instruction" for clause in extractor.read(example.text, ""))
        seen[f"{'standing' if example.clauses else 'one-off'} requests pinned"].append(is_pinned)
    for measure, values in sorted(seen.items()):
        print(f"{measure:45} {mean(values):.3f} of {len(values)}")


if __name__ == "__main__":
    main()
