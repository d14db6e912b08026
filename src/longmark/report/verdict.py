"""The answer in plain words, exactly as sure as the adjusted tests allow."""

from __future__ import annotations

from typing import NamedTuple

import pandas as pd

from longmark.study.reporting.outcome import Outcome
from longmark.study.steps.controls import known_demographics

DEMOGRAPHICS = {"age": "age", "sex": "sex", "apoe4": "APOE"}
NOT_TESTED, NOT_SHOWN = "Not tested", "Not shown"


class Finding(NamedTuple):
    """`answer` is a word or two. In `reason`, method names stand between backticks."""

    question: str
    answer: str
    reason: str


def headline(outcome: Outcome) -> str:
    best, contenders = outcome.best, len(outcome.contenders)
    area, low, high = outcome.metrics.loc[("auc", best)]
    score = f"an AUC of {area:.2f} (95% interval {low:.2f} to {high:.2f})"
    if not contenders:
        lead = f"Only controls ran, and `{best}` reached {score}"
    elif contenders == 1:
        lead = f"`{best}` reached {score}"
    else:
        lead = f"`{best}` scored highest of {contenders} methods, with {score}"
    if outcome.beats_chance(best):
        return f"{lead}, better than chance."
    allowance = ", once the number of methods tried is allowed for" * bool(low > 0.5)
    return f"{lead}, but was not shown to beat chance{allowance}."


def findings(outcome: Outcome) -> list[Finding]:
    if not outcome.contenders:
        return _permutation(outcome)
    asked = (_lead, _permutation, _follow_ups, _enrichment, _genotypes, _demographics, _visits)
    return [finding for ask in asked for finding in ask(outcome)]


def p_value(p: float) -> str:
    """Never rounded across the threshold of 0.05."""
    return "< 0.001" if p < 0.001 else f"{p:.2f}" if p >= 0.1 else f"{min(p, 0.049) if p < 0.05 else p:.3f}"


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _lead(outcome: Outcome) -> list[Finding]:
    question, tests = "Is it clearly the best?", outcome.tests("best")
    if tests.empty:
        return []
    close = tests[tests["verdict"] == 0]
    if close.empty:
        return [Finding(question, "Yes", f"It beat every other method. Nearest: {_difference(tests.iloc[0])}.")]
    beaten = tests[tests["verdict"] > 0]
    allowance = ", once every pair of methods is allowed for" * bool((close["low"] > 0).all())
    reason = f"This study cannot tell it apart from {_references(close)}{allowance}."
    return [Finding(question, NOT_SHOWN, reason + f" It beat {_references(beaten)}." * bool(len(beaten)))]


def _references(tests: pd.DataFrame) -> str:
    names = [f"`{name}`" for name in tests["reference"]]
    return listed(names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} others"])


def _permutation(outcome: Outcome) -> list[Finding]:
    runs = outcome.results.plan.permutations
    if not runs:
        return []
    tests = outcome.tests("permutation").set_index("method")
    test = tests.loc[outcome.best]
    reason = f"Against {runs:,} {'run' if runs == 1 else 'runs'} on shuffled labels, {_adjusted(test)}."
    if runs + 1 <= 20 * len(tests):
        reason += f" No method could pass with fewer than {20 * len(tests):,} runs."
    return [Finding("Does it beat shuffled labels?", "Yes" if test["verdict"] > 0 else NOT_SHOWN, reason)]


def _follow_ups(outcome: Outcome) -> list[Finding]:
    question, task, folds = "Did follow-up scans help?", outcome.task, outcome.folds.values()
    scans = task.sample.scans.counts[task.labelled]
    if scans.max() <= 1:
        return [Finding(question, NOT_TESTED, "No subject has a follow-up scan by the time of prediction.")]
    if all(result.scans_kept == (task.sample.scans.counts[result.tested] > 0).sum() for result in folds):
        return [Finding(question, NOT_TESTED, "The classes share no visit schedule, so only baseline scans were used.")]
    finding = _gain(question, outcome.tests("follow-ups"), "No model ran both with them and on the baseline scan.")
    if finding.answer == "Yes" and _schedule_is_open(outcome):
        finding = Finding(question, "Unclear", finding.reason + " The visit schedule could account for that.")
    return [finding]


def _enrichment(outcome: Outcome) -> list[Finding]:
    tests = outcome.tests("enrichment")
    return [_gain("Did enrichment beat the plain mean of the scans?", tests, "")] if len(tests) else []


def _genotypes(outcome: Outcome) -> list[Finding]:
    question, sample = "Did genotypes help?", outcome.task.sample
    if not sample.genotyped[outcome.task.labelled].any():
        return [Finding(question, NOT_TESTED, "The study used no genotypes.")]
    return [_gain(question, outcome.tests("genotypes"), "No model ran both with and without them.")]


def _gain(question: str, tests: pd.DataFrame, untested: str) -> Finding:
    """Whether methods beat their references, told by the highest-ranked pair that decides the answer."""
    if tests.empty:
        return Finding(question, NOT_TESTED, untested)
    better, worse = tests[tests["verdict"] > 0], tests[tests["verdict"] < 0]
    answer = ("Mixed" if len(worse) else "Yes") if len(better) else "No" if len(worse) == len(tests) else NOT_SHOWN
    shown = [f"a {what} in {len(pairs)}" for what, pairs in (("gain", better), ("loss", worse)) if len(pairs)]
    tally = f" There was {listed(shown)} of {len(tests)} such pairs." * bool(shown and len(tests) > 1)
    return Finding(question, answer, f"{_difference((better if len(better) else tests).iloc[0])}.{tally}")


def _demographics(outcome: Outcome) -> list[Finding]:
    if "demographics" not in outcome.methods:
        return [Finding("Could age, sex or APOE explain it?", NOT_TESTED, "The data has none of them.")]
    facts = listed([DEMOGRAPHICS[name] for name in known_demographics(outcome.task.sample.cohort)])
    return [_against_control(outcome, "demographics", f"Could {facts} explain it?")]


def _visits(outcome: Outcome) -> list[Finding]:
    """The control sees each subject's own schedule; the methods see the common one, in the folds that were cut."""
    question = "Could the visit schedule explain it?"
    if "visits" not in outcome.methods:
        return []
    alone = f"The number and timing of scans alone reached an AUC of {_area(outcome, 'visits')}"
    if outcome.folds_cut == len(outcome.folds):
        trap = "That trap" if _tells_classes(outcome, "visits") else "That route"
        return [Finding(question, "Unlikely", f"{alone}. {trap} was closed: the methods saw one common schedule.")]
    if outcome.methods[outcome.best].source == "baseline":
        return [Finding(question, "Unlikely", f"{alone}, but `{outcome.best}` uses no follow-up scan.")]
    finding = _against_control(outcome, "visits", question)
    if outcome.folds_cut:
        exposure = f" The methods saw a common schedule in {outcome.folds_cut} of {len(outcome.folds)} folds."
    else:
        exposure = " The methods saw each subject's own schedule."
    return [finding._replace(reason=finding.reason + exposure)]


def _tells_classes(outcome: Outcome, control: str) -> bool:
    """By its own interval: an allowance for the other methods would make a warning less likely."""
    return bool(outcome.metrics.loc[("auc", control), "low"] > 0.5)


def _schedule_is_open(outcome: Outcome) -> bool:
    return outcome.folds_cut < len(outcome.folds) and _tells_classes(outcome, "visits")


def _against_control(outcome: Outcome, control: str, question: str) -> Finding:
    tests = outcome.tests("controls")
    test = tests[(tests["method"] == outcome.best) & (tests["reference"] == control)].iloc[0]
    answer, standing = {
        1: ("Not fully", "did better"),
        0: ("Possibly", "was not shown to do better"),
        -1: ("Yes", "did worse"),
    }[test["verdict"]]
    alone = (
        f"{'The schedule' if control == 'visits' else 'Demographics'} alone reached an AUC of {_area(outcome, control)}"
    )
    if not _tells_classes(outcome, control):
        alone += ", not shown to beat chance"
        answer = "Unlikely" if test["verdict"] > 0 else "Not ruled out"
    return Finding(question, answer, f"{alone}; `{outcome.best}` {standing} ({_adjusted(test)}).")


def _area(outcome: Outcome, method: str) -> str:
    return f"{outcome.metrics.loc[('auc', method), 'mean']:.2f}"


def _difference(test: pd.Series) -> str:
    size = f"{test['difference']:+z.3f} in AUC ({test['low']:+z.3f} to {test['high']:+z.3f}; {_adjusted(test)})"
    return f"`{test['method']}` against `{test['reference']}`: " + size.replace("-", "\N{MINUS SIGN}")


def _adjusted(test: pd.Series) -> str:
    return "adjusted p " + "= " * bool(test["p_holm"] >= 0.001) + p_value(test["p_holm"])
