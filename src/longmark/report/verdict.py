"""The answer in plain words, exactly as sure as the adjusted tests allow."""

from __future__ import annotations

import pandas as pd

from longmark.report.pieces import Finding, form_of, interval, number, p_value, paragraph, quoted
from longmark.text import counted, listed
from longmark.validation.task_results import TaskResults

NOT_SHOWN = "Not shown"
FEW_FOLDS = 5
FACTS = {"apoe4": "APOE"}
# What each control stands for. That of `demographics` depends on the data.
SUSPECTS = {"visits": "the visit schedule", "missing": "missing values"}
GAINS = {
    "follow-ups": "Did follow-up visits help?",
    "enrichment": "Did enrichment beat the plain mean of the visits?",
    "genotypes": "Did genotypes help?",
}


def headline(found: TaskResults) -> str:
    """How good the best method is."""
    best, contenders = found.best, len(found.contenders)
    mean, low, high = found.metrics.loc[(found.task.headline, best)]
    score = (
        f"{found.headline.label} {number(mean, form_of(found))} (95% interval {interval(low, high, form_of(found))})"
    )
    lead = f"was the best of {contenders} methods" if contenders > 1 else "was the only method"
    lead = f"`{best}` {lead}" if contenders else f"Only controls ran, and `{best}` did best"
    if found.beats_chance(best):
        return f"{lead}: {score}, better than chance."
    allowance = ", given the number of methods" if found.clears_chance(best) else ""
    is_rough = found.results.plan.splitter.is_dealt and len(found.folds) < FEW_FOLDS
    advice = " So few folds make every interval wide: raise --folds or --repeats." if is_rough else ""
    return f"{lead}: {score}. It was not shown to beat chance{allowance}.{advice}"


def essentials(found: TaskResults) -> list[Finding]:
    """Whether the best method beats a plain model, and any control that casts doubt on it."""
    return [
        *_plain(found),
        *(doubt for doubt in _controls(found) if doubt.answer in ("Possibly", "Yes", "No", NOT_SHOWN)),
    ]


def findings(found: TaskResults) -> list[Finding]:
    """Every other question that the study could answer."""
    gains = [gain(question, found, found.tests(name)) for name, question in GAINS.items() if len(found.tests(name))]
    asked = [*_lead(found), *_permutation(found), *gains, *_controls(found)]
    return [finding for finding in asked if finding not in essentials(found)]


def gain(question: str, found: TaskResults, tests: pd.DataFrame) -> Finding:
    """Whether methods beat their references, told by the highest-ranked pair that decides the answer."""
    better, worse = tests[tests["verdict"] > 0], tests[tests["verdict"] < 0]
    answer = ("Mixed" if len(worse) else "Yes") if len(better) else "No" if len(worse) == len(tests) else NOT_SHOWN
    shown = [f"a {what} in {len(pairs)}" for what, pairs in (("gain", better), ("loss", worse)) if len(pairs)]
    tally = f"There was {listed(shown)} of {len(tests)} such pairs." if shown and len(tests) > 1 else None
    return Finding(question, answer, paragraph(_difference(found, (better if len(better) else tests).iloc[0]), tally))


def _plain(found: TaskResults) -> list[Finding]:
    question, linear = "Does it beat a plain model?", (found.task.linear_model, "svm")
    plain = [name for name in found.contenders if name in {f"{s}+{m}" for s in ("baseline", "last") for m in linear}]
    if not plain or not found.beats_chance(found.best):
        return []
    if plain[0] == found.best:
        return [Finding(question, "It is one", f"`{found.best}` is a linear model of one visit.")]
    tests = found.tests("best")
    return [gain(question, found, tests[tests["reference"] == plain[0]])]


def _lead(found: TaskResults) -> list[Finding]:
    question, tests = "Is it clearly the best?", found.tests("best")
    close, beaten = (quoted(tests["reference"][tests["verdict"] == verdict]) for verdict in (0, 1))
    if not close:
        return [Finding(question, "Yes", "It beat every other method.")] if beaten else []
    reason = f"This study cannot tell it from {listed(close, 3)}."
    return [Finding(question, NOT_SHOWN, paragraph(reason, f"It beat {listed(beaten, 3)}." if beaten else None))]


def _permutation(found: TaskResults) -> list[Finding]:
    runs, tests = found.results.plan.permutations, found.tests("permutation").set_index("method")
    if not runs:
        return []
    test, needed = tests.loc[found.best], 20 * len(tests)
    reason = paragraph(
        f"Against {counted(runs, 'run')} on shuffled outcomes, {_adjusted(test)}.",
        f"No method could pass with fewer than {needed:,} runs." if runs < needed else None,
    )
    return [Finding("Does it beat shuffled outcomes?", "Yes" if test["verdict"] > 0 else NOT_SHOWN, reason)]


def _controls(found: TaskResults) -> list[Finding]:
    """A method that did not beat chance leaves nothing to explain."""
    tests = found.tests("controls")
    tests = tests[tests["method"] == found.best] if found.beats_chance(found.best) else tests[:0]
    return [_against_control(found, tests[tests["reference"] == control]) for control in tests["reference"]]


def _against_control(found: TaskResults, tests: pd.DataFrame) -> Finding:
    test = tests.iloc[0]
    control = test["reference"]
    facts = [FACTS.get(name, name) for name in found.fits(control)[0].importance["feature"]]
    suspect = (SUSPECTS | {"demographics": listed(facts)}).get(control)
    if suspect is None:
        return gain(f"Does it beat `{control}`?", found, tests)
    answer, standing = {
        1: ("Not fully", "did better"),
        0: ("Possibly", "was not shown to do better"),
        -1: ("Yes", "did worse"),
    }[test["verdict"]]
    mean = found.metrics.loc[(found.task.headline, control), "mean"]
    alone = f"The `{control}` control had {found.headline.label} {number(mean, form_of(found))}"
    if not found.clears_chance(control):  # an allowance for the other methods would make a warning less likely
        alone += ", not shown to beat chance"
        answer = "Unlikely" if test["verdict"] > 0 else "Not ruled out"
    return Finding(f"Could {suspect} explain it?", answer, f"{alone}; `{found.best}` {standing} ({_adjusted(test)}).")


def _difference(found: TaskResults, test: pd.Series) -> str:
    form = "+" + form_of(found, extra=1)
    return (
        f"`{test['method']}` against `{test['reference']}`: {number(test['difference'], form)} in "
        f"{found.headline.label} ({interval(test['low'], test['high'], form)}; {_adjusted(test)})."
    )


def _adjusted(test: pd.Series) -> str:
    return f"adjusted p {'' if test['p_holm'] < 0.001 else '= '}{p_value(test['p_holm'])}"
