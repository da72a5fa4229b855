"""Fits the dedupe judge: python -m tools.fit_judge DATA [--report]

It writes vecsearch/duplicates/judge_trees.json and vecsearch/text/common_words.txt. DATA is the
folder that docs/benchmarks.md describes. With --report it writes nothing, and prints how a judge
does on pairs that neither its trees, its words nor its thresholds have seen.
"""

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from scipy.sparse import hstack
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from xxhash import xxh3_64_intdigest

from tools.judge_pairs import QUORA, TEACHING_ONLY, labelled_pairs, million
from vecsearch import Encoder, Reranker, duplicates
from vecsearch.duplicates import features, thresholds
from vecsearch.duplicates.alignment import Alignment
from vecsearch.duplicates.judge import cosines
from vecsearch.duplicates.judge_trees import Fitted, Trees
from vecsearch.duplicates.tokens import Tokens
from vecsearch.duplicates.vetoes import Leeway, veto
from vecsearch.text.english import common_words
from vecsearch.text.messages import unwrap

FOLDER = Path(duplicates.__file__).parent
COMMON_WORDS = 30_000
DEPTH = 4
# The share of different pairs that each level may merge: of the near pairs, and of Quora's.
# They lie a little under the targets, since thresholds are chosen on a sample.
BUDGETS = {"near": (0.0095, 0.0135), "paraphrase": (0.03, 0.029), "rerank": (0.03, 0.029)}
# Slow measures, which a level does without.
UNMEASURED = {"near": ["opinion", *features.REWORDING], "paraphrase": ["opinion"], "rerank": []}
# For a leftover to count as harmless: the share of duplicates, the fewest topics, and the most
# that a word of it may weigh.
HARMLESS = {"+": (0.6, 8, 0.58), "~": (0.66, 2, 0.85), "^": (0.7, 3, 0.85)}
# More of these can only make a pair more alike, or less. That keeps the trees sane on new data.
RISING = ("cosine", "letters alike", "opinion", "word effects", "worst word", "leftover cosine")
FALLING = ("share less", "share more", "inside less", "inside more", "swaps", "names", "rarest")
FALLING += tuple(features.REWORDING)


@dataclass
class Pair:
    source: str
    label: str  # copy, paraphrase, same (either of them) or different
    alignment: Alignment
    score: float
    measures: dict[str, float]
    leftovers: list[str]
    key: int  # decides its fold

    @property
    def is_same(self) -> bool:
        return self.label != "different"


def write_common_words(data: Path) -> None:
    counts: Counter[str] = Counter()
    word = re.compile(r"(?<![\w@#$/.])[a-z]+(?![\w/])")
    for line in million(data):
        counts.update(set(word.findall(line.lower())))
    words = sorted(counts, key=lambda word: (-counts[word], word))[:COMMON_WORDS]
    (FOLDER.parent / "text/common_words.txt").write_text("\n".join(words) + "\n")


def load_pairs(data: Path) -> list[Pair]:
    table = labelled_pairs(data)
    texts = [unwrap(text) for a, b, _, _ in table for text in (a, b)]
    firsts = np.arange(0, len(texts), 2)
    scores = cosines(Encoder.load(), texts, firsts + 1, firsts)
    aligned = [Alignment(Tokens(texts[i]), Tokens(texts[i + 1]), common_words()) for i in firsts]
    opinions = Reranker.load().score_pairs(
        *([t.message for t in texts[side::2]] for side in (0, 1))
    )
    measured = features.with_rewording(features.measures_of(aligned), aligned)
    measured = features.with_opinions(measured, opinions, thresholds.RERANK_THRESHOLD)
    return [
        Pair(
            source,
            label,
            pair,
            score,
            row,
            features.leftovers(pair),
            xxh3_64_intdigest(min(a, b).encode()),
        )
        for (a, b, label, source), pair, score, row in zip(
            table, aligned, scores, measured, strict=True
        )
    ]


def folds(pairs: list[Pair], count: int) -> Iterator[tuple[list[Pair], list[Pair]]]:
    """The counts used inside one another have no common factor, so their folds cross."""
    for fold in range(count):
        yield (
            [p for p in pairs if p.key % count != fold],
            [p for p in pairs if p.key % count == fold],
        )


def harmless_words(pairs: list[Pair]) -> frozenset[str]:
    """Leftovers that, where little else differs, seldom made a pair different."""
    # Quora asks some questions hundreds of times, so each topic (its rarest word) votes once.
    votes: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    weight = common_words().weight
    for pair in pairs:
        topic = max(
            {*pair.alignment.a.words} & {*pair.alignment.b.words},
            key=lambda w: (weight(w), w),
            default="",
        )
        is_small = pair.measures["content less"] + pair.measures["content more"] <= 3
        for word in pair.leftovers:
            if is_small if word[0] != "^" else pair.source != QUORA:
                votes[word][topic].append(pair.is_same)
    harmless = set()
    for word, topics in votes.items():
        share, fewest, rarest = HARMLESS.get(word[0], HARMLESS["~"])
        agreeing = sum(np.mean(labels) for labels in topics.values())
        is_common = max(map(weight, word.lstrip("+^").split("~"))) <= rarest
        if len(topics) >= fewest and agreeing / (len(topics) + 1) >= share and is_common:
            harmless.add(word)
    return frozenset(harmless)


def word_effects(pairs: list[Pair]) -> dict[str, float]:
    """What each leftover adds to the log-odds, beyond how much is left over."""
    counter = CountVectorizer(analyzer=lambda words: words, binary=True, min_df=3)
    words = counter.fit_transform([pair.leftovers for pair in pairs])
    known = [
        [3 * p.measures[name] for name in ("cosine", "share less", "share more")] for p in pairs
    ]
    model = LogisticRegression(solver="liblinear").fit(
        hstack([words, np.array(known)]).tocsr(), [pair.is_same for pair in pairs]
    )
    effects = zip(counter.get_feature_names_out(), model.coef_[0].round(2).tolist(), strict=False)
    return {word: effect for word, effect in effects if abs(effect) >= 0.05}


def grow_trees(rows: list[dict[str, float]], pairs: list[Pair], names: list[str]) -> Trees:
    model = HistGradientBoostingClassifier(
        max_iter=300, learning_rate=0.05, max_depth=DEPTH, l2_regularization=3, max_features=0.3,
        max_bins=63, early_stopping=False, random_state=0,
        monotonic_cst=[(name in RISING) - (name in FALLING) for name in names],
    )  # fmt: skip
    weights = [1 if pair.source in (QUORA, "made") else 2 for pair in pairs]
    model.fit(features.table(rows, names), [pair.is_same for pair in pairs], weights)
    trees = Trees(names, float(model._baseline_prediction.item()), [], [], [])
    for (predictor,) in model._predictors:
        # A leaf above the last level is repeated below, which gives all trees one shape.
        level, columns, limits = [predictor.nodes[0]], [], []
        for _ in range(DEPTH):
            columns += [int(node["feature_idx"]) for node in level]
            limits += [round(float(node["num_threshold"]), 5) for node in level]
            level = [
                node if node["is_leaf"] else predictor.nodes[node[side]]
                for node in level
                for side in ("left", "right")
            ]
        trees.columns.append(columns)
        trees.limits.append(limits)
        trees.leaves.append([round(float(node["value"]), 4) for node in level])
    return trees


def passes(pair: Pair, fitted: Fitted, level: str) -> bool:
    least = thresholds.NEAR_THRESHOLD if level == "near" else thresholds.PARAPHRASE_THRESHOLD
    leeway = Leeway(fitted.harmless, level != "near", False)
    return pair.score >= least and not veto(pair.alignment, leeway)


def learn(pairs: list[Pair], levels: list[str]) -> Fitted:
    """Everything but the thresholds."""
    fitted = Fitted({}, {}, {}, harmless_words(pairs))
    close = [pair for pair in pairs if pair.measures["cosine"] >= 0.6]
    rows, heard = [], []
    # The trees must see word effects as new pairs will have them.
    for others, own in folds(close, 3):
        fitted.word_effects = word_effects(others)
        own = [pair for pair in own if passes(pair, fitted, "paraphrase")]
        rows += [fitted.with_word_effects(pair.alignment, pair.measures) for pair in own]
        heard += own
    fitted.word_effects = word_effects(close)
    for level in levels:
        names = [name for name in rows[0] if name not in UNMEASURED[level]]
        fitted.trees[level] = grow_trees(rows, heard, names)
    return fitted


def confidences(pairs: list[Pair], fitted: Fitted, level: str) -> np.ndarray:
    found = fitted.confidences([p.alignment for p in pairs], [p.measures for p in pairs], level)
    return found * [passes(pair, fitted, level) for pair in pairs]


def are_questions(pairs: list[Pair]) -> np.ndarray:
    return np.array([pair.alignment.are_questions for pair in pairs])


def fit(pairs: list[Pair], levels: list[str]) -> Fitted:
    tried, found = [], {level: [] for level in levels}
    for others, own in folds(pairs, 4):
        fitted = learn(others, levels)
        own = [pair for pair in own if pair.source not in TEACHING_ONLY]
        tried += own
        for level in levels:
            found[level] += confidences(own, fitted, level).tolist()
    fitted, questions = learn(pairs, levels), are_questions(tried)
    is_different = np.array([not pair.is_same for pair in tried])
    is_quora = np.array([pair.source == QUORA for pair in tried])
    for level in levels:
        scores = np.array(found[level])
        near, quora = is_different & ~is_quora, is_different & is_quora
        for_questions = lowest(scores[quora], BUDGETS[level][1] * quora.sum())
        spent = (scores[near & questions] >= for_questions).sum()
        for_others = lowest(scores[near & ~questions], BUDGETS[level][0] * near.sum() - spent)
        fitted.least[level] = for_others, for_questions
    return fitted


def lowest(scores_of_different: np.ndarray, allowed: float) -> float:
    """The threshold that lets no more than so many through. It is never under a half."""
    return max(
        round(float(np.sort(scores_of_different)[::-1][max(int(allowed), 0)]) + 0.001, 3), 0.5
    )


def merged(pairs: list[Pair], fitted: Fitted, level: str) -> list[tuple[Pair, bool]]:
    least = fitted.least_for([pair.alignment for pair in pairs], level)
    return list(zip(pairs, confidences(pairs, fitted, level) >= least, strict=True))


def show(title: str, outcomes: list[tuple[Pair, bool]]) -> None:
    shares = []
    for label in ("copy", "paraphrase", "different"):
        own = [is_merged for pair, is_merged in outcomes if pair.label == label]
        shares.append(f"{100 * np.mean(own):.1f}% of {len(own):,}" if own else "")
    print(f"| {title} | {' | '.join(shares)} |", flush=True)


def report(pairs: list[Pair]) -> None:
    print("| Merged | Copies | Paraphrases | Different |\n|---|---|---|---|")
    outcomes = {level: [] for level in BUDGETS}
    for others, own in folds(pairs, 5):
        fitted = fit(others, list(BUDGETS))
        for level in BUDGETS:
            outcomes[level] += merged(own, fitted, level)
    for level, found in outcomes.items():
        show(
            f"Near pairs, 5-fold, {level}",
            [o for o in found if o[0].source not in (QUORA, *TEACHING_ONLY)],
        )
        show(f"Quora, 5-fold, {level}", [o for o in found if o[0].source == QUORA])
    unseen = []
    for source in sorted({pair.source for pair in pairs} - {QUORA, *TEACHING_ONLY}):
        fitted = fit([pair for pair in pairs if pair.source != source], ["near"])
        unseen += merged([pair for pair in pairs if pair.source == source], fitted, "near")
    show("Near pairs, each source left out in turn", unseen)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.fit_judge")
    parser.add_argument("data", type=Path)
    parser.add_argument("--report", action="store_true")
    arguments = parser.parse_args()
    if arguments.report:
        return report(load_pairs(arguments.data))
    write_common_words(arguments.data)
    return write(fit(load_pairs(arguments.data), list(BUDGETS)))


def write(fitted: Fitted) -> None:
    (FOLDER / "judge_trees.json").write_bytes(
        msgspec.json.encode(fitted, order="deterministic") + b"\n"
    )


if __name__ == "__main__":
    main()
