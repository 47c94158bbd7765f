"""How often the leaderboard claims a clear winner, wrongly and rightly. Prints Markdown.

python benchmarks/ranking_simulation.py [--trials N] [--metric NAME]
"""

import argparse
from functools import partial

import numpy as np
from gate_simulation import ERRS_10, ERRS_20, METRICS, models, predictions_from

from bakeoff.statistics.ranking import rank_variants
from bakeoff.tasks import table

VARIANTS = (2, 5, 20)
FEATURES = 4  # that each fitted variant sees


def drawn(rng, variants, better, folds, seeds, luck, rows=600):
    """Drawn at random. `luck` is how far a seed moves skill, or that for each variant."""
    labels = rng.integers(3, size=rows)
    skills = ERRS_20 + np.resize(luck, (variants, 1)) * rng.normal(size=(variants, seeds))
    skills[0] += better * (ERRS_10 - ERRS_20)
    fits = models(rng, labels, 3, skills.ravel())
    return [[next(fits) for _ in range(seeds)] for _ in range(variants)], np.arange(rows) % folds


def copied(rng, variants, better, times):
    """Every row is there so many times."""
    held_out, folds = drawn(rng, variants, better, folds=1, seeds=1, luck=0)
    originals = np.repeat(np.arange(len(folds)), times)
    return [[seeds[0].take(originals)] for seeds in held_out], folds[originals], originals


def fitted(rng, variants, better, folds, seeds, fit, rows=200):
    """Really cross-validated models. Each variant has its own, equally telling, features."""
    labels, fold_of = rng.integers(2, size=rows), np.arange(rows) % folds
    held_out = []
    for variant in range(variants):
        shift = 1.3 if better and variant == 0 else 0.5
        features = rng.normal(size=(rows, FEATURES)) + shift * (labels[:, None] - 0.5)
        held_out.append([])
        for _ in range(seeds):
            logits = np.zeros((rows, 2))
            for fold in range(folds):
                held, train = fold_of == fold, np.flatnonzero(fold_of != fold)
                if seeds > 1:
                    train = rng.choice(train, len(train))
                logits[held, 1] = fit(features[train], labels[train], features[held])
            held_out[-1].append(predictions_from(labels, logits))
    return held_out, fold_of


def discriminant(features, labels, queries):
    first, second = features[labels == 0].mean(axis=0), features[labels == 1].mean(axis=0)
    return (queries - (first + second) / 2) @ (second - first)


def nearest_neighbour(features, labels, queries):
    """The hard case for folds: two close rows decide each other's predictions."""
    distances = (features**2).sum(axis=1) - 2 * queries @ features.T
    return 2.0 * labels[distances.argmin(axis=1)] - 1


DESIGNS = {
    "One split": partial(drawn, folds=1, seeds=1, luck=0),
    "One split, each row 10 times": partial(copied, times=10),
    "One split, 2 seeds": partial(drawn, folds=1, seeds=2, luck=0.03),
    "One split, 3 seeds": partial(drawn, folds=1, seeds=3, luck=0.03),
    "One split, 2 erratic seeds": partial(drawn, folds=1, seeds=2, luck=0.3),
    "One split, 2 seeds, half erratic": partial(drawn, folds=1, seeds=2, luck=(0, 0.3)),
    "One split, 5 erratic seeds": partial(drawn, folds=1, seeds=5, luck=0.3),
    "5 folds": partial(drawn, folds=5, seeds=1, luck=0),
    "5 folds, 2,000 rows": partial(drawn, folds=5, seeds=1, luck=0, rows=2000),
    "5 folds, fitted discriminant": partial(fitted, folds=5, seeds=1, fit=discriminant),
    "5 folds, fitted nearest neighbour": partial(fitted, folds=5, seeds=1, fit=nearest_neighbour),
    "5 folds, 3 seeds, fitted discriminant": partial(fitted, folds=5, seeds=3, fit=discriminant),
    "Equal settings, unequal fits: 1 erratic seed": partial(drawn, folds=1, seeds=1, luck=0.3),
}


def clear_wins(design, metric, variants, better, trials):
    """The share of trials with a clear winner; if one variant is better, only its wins count."""
    rng, wins = np.random.default_rng(variants), 0
    for _ in range(trials):
        held_out, folds, *units = design(rng, variants, better)
        named = {str(number): seeds for number, seeds in enumerate(held_out)}
        leader, *others = rank_variants(table.METRICS[metric], named, folds, 0.95, *units)
        alone = not any(other.tied_with_best for other in others)
        wins += alone and (not better or leader.name == "0")
    return wins / trials


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000, help="divided by the variants")
    parser.add_argument("--metric", choices=METRICS, default="accuracy")
    arguments = parser.parse_args()
    heads = [f"{count} equal" for count in VARIANTS] + [f"1 of {n} better" for n in VARIANTS]
    print("| design | " + " | ".join(heads) + " |\n" + "| --- " * 7 + "|")
    for name, design in DESIGNS.items():
        shares = [
            clear_wins(design, arguments.metric, count, better, arguments.trials // count)
            for better in (False, True)
            for count in VARIANTS
        ]
        print(f"| {name} | " + " | ".join(f"{100 * s:.1f}" for s in shares) + " |", flush=True)


if __name__ == "__main__":
    main()
