"""Fit the token counter's prices against cl100k, and report on text that was held back.

    python -m training.tokens.fit DATA LOCALES...

DATA holds LongMemEval, LoCoMo, TIAGE and tau-bench. LOCALES are folders of gettext
catalogues, which supply other languages: the shipped prices used Debian's and Django's.
"""

import argparse
import base64
import gettext
import json
import random
import string
import uuid
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
from llama_index.core.utils import get_tokenizer
from scipy import optimize, sparse

from athena_core.text import tokens
from athena_core.text.tokens import CODE_POINTS, KINDS, NEWLINE, UNIT
from benchmarks import datasets

TRIGRAMS = KINDS**3
PIECE = 700  # Characters in one sample.
UNDERCOUNT_COST = 60.0  # How much worse it is to count too few than too many, in English.
L2_PENALTY = 0.02  # How strongly a rarely seen price keeps its cautious starting value.
TIGHT = ("assistant chat", "personal chat")

rng = random.Random(0)
encode = get_tokenizer()


def chat_text(data):
    sessions = datasets.longmemeval_sessions(data).values()
    replies = list(dict.fromkeys(turn["content"] for session in sessions for turn in session))
    talk = [line for dialogue in datasets.tiage(data) for line in dialogue.utterances][:1500]
    for history in datasets.locomo(data):
        talk += [f"{turn['name']}: {turn['content']}" for turn in history.turns]
    return {
        "assistant chat": "\n".join(rng.sample(replies, 9000)),
        "personal chat": "\n".join(talk),
        "JSON": json.dumps(datasets.tau_bench(data)[:40]),
    }


def translations(folders):
    found = defaultdict(set)
    for path in sorted(path for folder in folders for path in folder.rglob("*.mo")):
        with path.open("rb") as file, suppress(ValueError, IndexError):  # Malformed headers.
            entries = gettext.GNUTranslations(file)._catalog
            language = path.parent.parent.name
            found[language] |= {text for key, text in entries.items() if key and len(text) > 25}
    return {
        f"language {name}": " ".join(rng.sample(sorted(texts), len(texts)))[:120_000]
        for name, texts in found.items()
        if len(texts) > 100 and not name.startswith("en")
    }


def machine_text():
    def random_words(alphabet, longest):
        made = ("".join(rng.choices(alphabet, k=rng.randint(1, longest))) for _ in range(12_000))
        return " ".join(made)

    def figures():
        whole, places = 10 ** rng.randint(0, 10), rng.choice([0, 0, 1, 2, 4, 7])
        layout = rng.choice(["", ",", "+"]) + f".{places}f"
        joint = rng.choice([", ", " ", ",", "\n", "\t", " | ", "; ", " $", "% "])
        return joint.join(format(rng.uniform(0, whole), layout) for _ in range(150))

    modules = sorted(Path(json.__file__).parent.parent.glob("*.py"))
    return {
        "code": "\n".join(path.read_text(errors="replace")[-6000:] for path in modules),
        "base64": base64.b64encode(rng.randbytes(300_000)).decode(),
        "hex": " ".join(str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(2000)),
        "numbers": random_words(string.digits * 2 + ".,-:", 14),
        "figures": "\n".join(figures() for _ in range(400)),
        "digits": random_words(string.digits, 4),
        "letters": random_words(string.ascii_lowercase, 30),
        "capitals": random_words(string.ascii_uppercase, 16),
        "symbols": random_words(string.punctuation, 8),
        "noise": random_words([chr(n) for n in range(128)], 60),
        "emoji": random_words([chr(n) for n in range(0x1F300, 0x1F650)], 3),
    }


def pieces(text, size):
    return [text[start : start + size] for start in range(0, len(text) - size, size)]


def price_counts(texts):
    """How often each text uses each price."""
    rows = []
    for text in texts:
        points = np.minimum(tokens.code_points(text), CODE_POINTS - 1)
        rows.append(np.concatenate([tokens.trigrams(text), TRIGRAMS + points[points > 127]]))
    columns, starts = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    shape = (len(rows), TRIGRAMS + CODE_POINTS)
    matrix = sparse.csr_array((np.ones(len(columns)), columns, starts), shape)
    matrix.sum_duplicates()
    return matrix


def price_bounds():
    """Each price's starting value, and the least and most that it may be."""
    middle = np.arange(TRIGRAMS) // KINDS % KINDS
    in_context = (middle != KINDS - 1).astype(float)
    alone = np.array([len(encode(chr(n))) * (n > 127) for n in range(CODE_POINTS)], float)
    alone[-1] = 4
    most = np.where(middle == NEWLINE, 1, 1.6 * in_context)  # Keeps the count additive over lines.
    start = np.concatenate([0.8 * in_context, alone])
    return start, np.concatenate([0.02 * in_context, 0.4 * alone]), np.append(most, 1.1 * alone)


def fit_prices(samples):
    texts = [text for group in samples.values() for text in group]
    over = np.array([1 if kind in TIGHT else 0.1 for kind in samples for _ in samples[kind]])
    # The margin is wider where real writing differs more from the sample.
    wanted = np.array([len(encode(text)) for text in texts]) * np.where(over < 1, 1.14, 1.025)
    shares = sparse.diags_array(1 / wanted) @ price_counts(texts)
    prices, least, most = price_bounds()
    seen = np.flatnonzero(shares.sum(axis=0))
    shares, start = shares.tocsc()[:, seen].tocsr(), prices[seen]
    scale = 1 / np.sqrt(shares.power(2).sum(axis=0) + L2_PENALTY / 10)  # Speeds up convergence.

    def loss(scaled):
        error, drift = shares @ (scaled * scale) - 1, scaled * scale - start
        pull = np.where(error < 0, UNDERCOUNT_COST, over) * error
        gradient = shares.T @ pull + L2_PENALTY * drift
        return (pull @ error + L2_PENALTY * drift @ drift) / 2, gradient * scale

    bounds = optimize.Bounds(least[seen] / scale, most[seen] / scale)
    best = optimize.minimize(loss, start / scale, jac=True, bounds=bounds, options={"maxiter": 600})
    prices[seen] = best.x * scale
    return np.rint(prices * UNIT).astype(np.uint8)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("locales", type=Path, nargs="+")
    args = parser.parse_args()
    corpus = chat_text(args.data) | translations(args.locales) | machine_text()
    split = {kind: len(text) * 4 // 5 for kind, text in corpus.items()}
    prices = fit_prices({kind: pieces(text[: split[kind]], PIECE) for kind, text in corpus.items()})
    np.savez_compressed(tokens.PRICES_FILE, in_context=prices[:TRIGRAMS], alone=prices[TRIGRAMS:])

    ratios = defaultdict(list)
    for kind, text in corpus.items():
        for piece in pieces(text[split[kind] :], 2200):
            ratios[kind.partition("language ")[0] or "other languages"].append(
                tokens.count_tokens(piece) / len(encode(piece))
            )
    print("Estimate over cl100k on held-back pieces: count, least, 1st percentile, median, most")
    for kind, values in ratios.items():
        print(f"{kind:16}{len(values):6}", np.percentile(values, [0, 1, 50, 100]).round(3))


if __name__ == "__main__":
    main()
