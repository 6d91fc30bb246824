"""Trains the reader and writes its weights: python -m training.reader.train DATA"""

import argparse
import random
from itertools import compress
from pathlib import Path

import torch

from athena_core.models.onnx import DEFAULT_FILE, DEFAULT_MODEL, OnnxModel, locate
from athena_core.models.vectors import READER_DIMENSIONS
from training.reader import corpus
from training.reader.losses import Item, loss, run_together, tokenised, varied
from training.reader.model import Reader

SEED = 0
LOOSE = 0.4  # The share of the messages outside lives that an epoch has. Many are alike.
COMPOSITES = 6  # In a batch.
FROM_ONE_LIFE = 50  # Messages in a batch.
RUN_TOGETHER = 0.2  # The share of messages that lose their punctuation.


def parts(life: list[Item], pick: random.Random) -> list[list[Item]]:
    """Split a life at random, keeping most requests and changes with the clauses that they name."""
    split: list[list[Item]] = [[] for _ in range(max(1, round(len(life) / FROM_ONE_LIFE)))]
    part_of: dict[int | None, list[Item]] = {}
    for item in life:
        named = [*item.example.needs, *(n for c in item.example.clauses for n in c.replaces)]
        part = pick.choice([part_of[number] for number in named if number in part_of] or split)
        part.append(item)
        part_of |= dict.fromkeys((clause.number for clause in item.example.clauses), part)
    return [part for part in split if part]


def start_vectors(reader: Reader, lives: list[list[Item]]) -> None:
    """Start the vector heads as the principal components of the base model's vectors."""
    meanings = torch.cat([i.meanings for life in lives for i in life if i.meanings is not None])
    components = torch.pca_lowrank(meanings, READER_DIMENSIONS)[2].T
    for name in ("topic", "use", "request"):
        reader.head[name].weight.data = components.clone().contiguous()
        reader.head[name].bias.data.zero_()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the public data sets")
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--share", type=float, default=1, help="of the examples, for a curve")
    parser.add_argument("--resume", action="store_true", help="go on from the present weights")
    parser.add_argument("--rate", type=float, default=1.5e-3, help="the highest learning rate")
    parser.add_argument("--focus", nargs="+", default=[""], help="batches that every epoch has")
    parser.add_argument("--rest", type=float, default=0.15, help="share of the others in an epoch")
    arguments = parser.parse_args()
    torch.manual_seed(SEED)
    pick = random.Random(SEED)

    def share(things: list) -> list:
        return pick.sample(things, round(arguments.share * len(things)))

    base = OnnxModel(locate(DEFAULT_MODEL, "tokenizer.json"), locate(DEFAULT_MODEL, DEFAULT_FILE))
    written, focus = share(corpus.lives("train")), corpus.lives("train", tuple(arguments.focus))
    is_in_focus = [life in focus for life in written]
    lives = [[tokenised(e, base, n) for n, e in enumerate(life)] for life in written]
    examples = share([*corpus.requests("train"), *corpus.public(arguments.data, pick)])
    loose = [item for e in examples if (item := tokenised(e, base)).ids]
    turns = [item.before for life in lives for item in life if item.before]
    print(f"{sum(map(len, lives))} messages in lives, and {len(loose)} others", flush=True)

    batches = []
    for _ in range(arguments.epochs):
        drawn = compress(lives, (one or pick.random() < arguments.rest for one in is_in_focus))
        epoch = [part for life in drawn for part in parts(life, pick)]
        joined = corpus.composites(written, COMPOSITES * len(epoch), pick)
        extra = pick.sample(loose, round(len(loose) * LOOSE))
        extra += [tokenised(example, base) for example in joined]
        pick.shuffle(epoch)
        pick.shuffle(extra)
        batches += [part + extra[n :: len(epoch)] for n, part in enumerate(epoch)]

    reader = Reader().train()
    if arguments.resume:
        reader.resume()
    else:
        start_vectors(reader, lives)
    trained = [weight for weight in reader.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(
        trained, arguments.rate, (0.9, 0.98), weight_decay=0.01, fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 60, 1 - step / len(batches))
    )
    recent = 0.0
    for step, batch in enumerate(batches, 1):
        items = [run_together(i) if pick.random() < RUN_TOGETHER else i for i in batch if i.ids]
        items.sort(key=lambda item: len(item.ids) + len(item.before))
        value = loss(reader, items, [varied(item, turns, pick) for item in items])
        value.backward()
        torch.nn.utils.clip_grad_norm_(trained, 2.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        recent += value.item() / 50
        if step % 50 == 0:
            print(f"step {step} of {len(batches)}: loss {recent:.3f}", flush=True)
            recent = 0.0
    reader.save()


if __name__ == "__main__":
    main()
