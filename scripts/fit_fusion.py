"""Fit the weights of the default method, and write them into the package.

    python scripts/fit_fusion.py SUITE [SUITE ...] [--cache FOLDER]

A suite is a folder as `cotsrf evaluate` reads it. The scales and the printed rates come from
cross-validation: each source is scored by weights that never saw a model of its maker, as a source
or as a suspect.
"""

import argparse
import json
import math
import pickle
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from fusion_trials import DEFAULT, Pair, measured_pairs
from scipy import optimize, special
from scipy.sparse import coo_array, csgraph

from cotsrf_hub.evaluation import load_suite
from cotsrf_hub.methods.cot.features import FeatureTable, features
from cotsrf_hub.methods.cot.fusion import (
    WEIGHTS_FILE,
    Fusion,
    Weights,
    linear,
    may_be_related,
    relation_setting,
    setting,
)

# For each setting, the features of the term for the same weights, and of any for a relative.
TERMS = {
    "content and style": {
        "same": ["content", "content share", "style", "cohort", "cohort shortfall", "replies"],
        "related": ["unexplained content", "cohort", "replies"],
    },
    "style": {"same": ["style", "style margin", "cohort nearness", "cohort", "length", "replies"]},
    "no cohort": {"same": ["style nearness", "length", "replies"]},
}
RELATION = {
    "own level": ["content", "overlap shortfall", "style nearness", "replies"],
    "content and style": ["content share", "overlap", "style nearness", "replies"],
    "style": ["style", "style margin", "style nearness", "replies"],
    "no cohort": ["style nearness", "replies"],
}
CONTENT = {"content", "unexplained content", "content share", "overlap", "overlap shortfall"}
CLASSES = {"unrelated": "unrelated", "sibling": "other", "student": "other"}
CLASSES |= {"same": "same", "quantised": "same", "wrapped": "related", "derived": "related"}
# The share of each class that is past recognising, such as a heavy fine-tune. Without it, those
# few would flatten the weights for all the others.
UNRECOGNISABLE = {"same": 0.05, "related": 0.3}
RESAMPLED = 0.2  # of the same weights, sampled so differently that they look like a relative
SHARES = {"same": 0.6, "related": 0.4}  # of suspects that come from the source
PRIOR = 0.01  # that a suspect does; the fit is best where the match line lies
PENALTY = 2e-4
BUDGETS = (5, 10, 25, 50)
# The most that is allowed on any suite. Style alone meets more lookalikes on unseen questions.
FALSE_MATCH = {"content and style": 0.0045, "style": 0.004, "no cohort": 0.004}
FALSE_SAME = 0.015  # the most siblings and students of any suite that may be called the same
ALPHA = 0.05
FOLDS = 6
FITTED = ("terms", "scales", "same")


@dataclass(frozen=True)
class Trials:
    """Draws of a pair's replies. `rows` has their facts, and their features on all questions."""

    rows: pd.DataFrame
    tables: list[FeatureTable]


def load_pairs(suites: list[Path], cache: Path | None) -> list[Pair]:
    pairs = []
    for path in suites:
        file = cache / f"pairs_{path.name}.pk" if cache else None
        if file and file.exists():
            pairs += pickle.loads(file.read_bytes())
            continue
        suite, rng = load_suite(path), np.random.default_rng(0)
        found = [pair for case in suite.cases for pair in measured_pairs(suite, case, rng)]
        if file:
            file.write_bytes(pickle.dumps(found))
        pairs += found
    return pairs


def makers(pairs: list[Pair]) -> dict[str, int]:
    """Runs that any label but "unrelated" joins, or that share a maker's word, have one maker."""
    links = [(pair.source, pair.suspect) for pair in pairs if pair.label != "unrelated"]
    runs = sorted({run for pair in pairs for run in (pair.source, pair.suspect)})
    links += [(run, run.partition("@")[0]) for run in runs]
    links += [(run, word) for run in runs for word in MAKERS_WORDS if word in run.lower()]
    names = {name: n for n, name in enumerate(sorted({name for link in links for name in link}))}
    ends = np.array([[names[name] for name in link] for link in links]).T
    graph = coo_array((np.ones(len(links)), tuple(ends)), shape=(len(names),) * 2)
    group = csgraph.connected_components(graph, directed=False)[1]
    return {run: int(group[names[run]]) for run in runs}


# They join one maker's models across suites.
MAKERS_WORDS = ("claude", "gpt-", "gemini", "gemma", "meta-llama", "qwen", "mistral", "command")


def draw_trials(pairs: list[Pair]) -> Trials:
    rng, rows, tables, maker = np.random.default_rng(0), [], [], makers(pairs)
    for pair in pairs:
        facts = {
            "suite": pair.suite,
            "label": pair.label,
            "kind": CLASSES[pair.label],
            "usual": pair.condition in (DEFAULT, "no cohort"),
            "condition": pair.condition,
            "maker": maker[pair.source],
            "suspect_maker": maker[pair.suspect],
        }
        draws = (3 if pair.condition == DEFAULT else 1) * (1 if pair.label == "unrelated" else 3)
        for budget in (budget for budget in BUDGETS if budget <= len(pair.measurements)):
            for _ in range(draws):
                table = features(
                    pair.measurements[rng.permutation(len(pair.measurements))[:budget]]
                )
                fresh = {name: value for name, value in table.items() if name not in CONTENT}
                # Without its content, any trial stands for one on fresh questions.
                for each in [table, fresh] if len(fresh) < len(table) else [table]:
                    values = {name: np.ravel(value)[0] for name, value in each.items()}
                    settings = {"setting": setting(each), "relation": relation_setting(each)}
                    drawn = {"budget": budget, "recorded": pair.suite if each is table else ""}
                    rows.append(facts | values | drawn | settings)
                    tables.append(each)
    return Trials(pd.DataFrame(rows), tables)


def balanced(rows: pd.DataFrame, totals: dict[str, float]) -> np.ndarray:
    """Weights that give each class its total, within which a larger suite counts a little more."""
    weights = rows.groupby(["label", "suite"]).kind.transform("size") ** -0.75
    return (
        weights / weights.groupby(rows.kind).transform("sum") * rows.kind.map(totals)
    ).to_numpy()


def logistic(
    rows: pd.DataFrame, names: list[str], totals: dict[str, float], positive: str, lost: float
) -> Weights:
    """The log likelihood ratio of class `positive`, a share `lost` of which looks like the rest.

    No weight is negative, so that more likeness never lowers a score, even far from these data.
    """
    rows = rows[rows.kind.isin(totals)]
    weights, is_positive = balanced(rows, totals), (rows.kind == positive).to_numpy()
    prior = weights[is_positive].sum() / weights.sum()
    centre, scale = rows[names].mean().to_numpy(), rows[names].std().to_numpy()
    inputs = np.c_[(rows[names].to_numpy() - centre) / scale, np.ones(len(rows))]
    is_slope = np.arange(len(names) + 1) < len(names)

    def objective(beta: np.ndarray) -> tuple[float, np.ndarray]:
        odds = inputs @ beta + special.logit(prior)
        chance = special.expit(odds)
        mixed = lost * prior + (1 - lost) * chance
        losses = np.where(is_positive, -np.log(mixed), np.logaddexp(0, odds))
        slopes = np.where(is_positive, -(1 - lost) * chance * (1 - chance) / mixed, chance)
        penalty = PENALTY * beta * is_slope
        return weights @ losses + penalty @ beta / 2, inputs.T @ (weights * slopes) + penalty

    bounds = optimize.Bounds(np.where(is_slope, 0, -np.inf))
    beta = optimize.minimize(objective, np.where(is_slope, 0.5, -3.0), jac=True, bounds=bounds).x
    values = np.r_[beta[:-1] / scale, beta[-1] - beta[:-1] @ (centre / scale)]
    return dict(zip([*names, "intercept"], values.round(3).tolist(), strict=True))


def shifted(weights: Weights, by: float) -> Weights:
    return weights | {"intercept": round(weights["intercept"] + float(by), 3)}


def fit(rows: pd.DataFrame) -> Fusion:
    """With no scores shrunk yet."""
    terms: dict[str, list[Weights]] = {name: [] for name in TERMS}
    for name, group in rows.groupby("setting"):
        for kind, names in TERMS[name].items():
            totals = {"unrelated": (1 - PRIOR) / PRIOR, kind: 1}
            weights = logistic(group, names, totals, kind, UNRECOGNISABLE[kind])
            share = SHARES[kind] / sum(SHARES[each] for each in TERMS[name])
            terms[name].append(shifted(weights, math.log(share)))
    same = {}
    for name, group in rows.groupby("relation"):
        totals = {"same": 1, "related": 2, "other": 2}
        weights = logistic(group, RELATION[name], totals, "same", RESAMPLED)
        others = group[group.kind == "other"]
        values = linear(weights, {feature: others[feature].to_numpy() for feature in group})
        line = others.assign(value=values).groupby("suite").value.quantile(1 - FALSE_SAME).max()
        same[name] = shifted(weights, -max(line, 0))
    return Fusion(terms, dict.fromkeys(terms, 1.0), same)


def cross_validate(trials: Trials) -> pd.DataFrame:
    """Each trial's score and interval, by weights that saw no model of its source's maker."""
    rows, found = trials.rows, {}
    by_size = rows.maker.value_counts().index
    for fold in range(FOLDS):
        held = by_size[fold::FOLDS]
        fusion = fit(rows[~rows.maker.isin(held) & ~rows.suspect_maker.isin(held)])
        for index in rows.index[rows.maker.isin(held)]:
            score = fusion.score(table := trials.tables[index])
            same, vetoed = fusion.relation(table) == "same", fusion.may_be_benign(table, ALPHA)
            found[index] = (score.value, *score.bounds(ALPHA), same, vetoed, may_be_related(table))
    columns = ["score", "low", "high", "same", "vetoed", "near"]
    return rows.join(pd.DataFrame.from_dict(found, "index", columns=columns))


def with_outcomes(rows: pd.DataFrame, scale: float | pd.Series) -> pd.DataFrame:
    """`Fusion.outcome`, for all trials at once."""
    score, low, high = (rows[name] * scale for name in ("score", "low", "high"))
    above, below = Fusion.match_above, Fusion.no_match_below
    match = (score > above) & (low > below) & ~rows.vetoed
    no_match = (score < below) & (high < above) & ~rows.near
    return rows.assign(match=match, no_match=no_match, same=rows.same & match)


def largest_scale(rows: pd.DataFrame, limit: float) -> float:
    """That keeps to `limit` on each suite as recorded, and on the stand-ins together."""
    rows = rows[(rows.kind == "unrelated") & rows.usual]
    recorded = rows.recorded.map(rows.recorded.value_counts()) * limit >= 2
    groups = rows.recorded.where(recorded, "")  # too few trials can show no such rate
    return next(
        scale / 100
        for scale in range(100, 0, -1)
        if with_outcomes(rows, scale / 100).match.groupby(groups).mean().max() <= limit
    )


def report(rows: pd.DataFrame) -> None:
    usual, unrelated = rows[rows.usual], rows[rows.kind == "unrelated"]
    from_25, by_suite = usual[usual.budget == 25], ["setting", "suite"]
    for title, table in {
        "match": usual.pivot_table("match", [*by_suite, "label"], "budget"),
        "no_match": from_25.pivot_table("no_match", by_suite, "label"),
        "relation same": from_25.pivot_table("same", by_suite, "label"),
        "false match": unrelated.pivot_table("match", ["setting", "condition"], "budget"),
    }.items():
        print(f"\n{title}, with each maker held out\n{table.round(3).to_string()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", type=Path)
    parser.add_argument("--cache", type=Path, help="a folder of your own to keep measurements in")
    arguments = parser.parse_args()
    trials = draw_trials(load_pairs(arguments.suites, arguments.cache))
    held_out = cross_validate(trials)
    scales = {
        name: largest_scale(group, FALSE_MATCH[name]) for name, group in held_out.groupby("setting")
    }
    report(with_outcomes(held_out, held_out.setting.map(scales)))
    fusion = replace(fit(trials.rows), scales=scales)
    WEIGHTS_FILE.write_text(
        json.dumps({name: getattr(fusion, name) for name in FITTED}, indent=2) + "\n"
    )


if __name__ == "__main__":
    main()
