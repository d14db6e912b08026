"""What the report says and draws for the time to an event."""

from typing import cast

import numpy as np
import pandas as pd

from longmark.outcomes import Cases
from longmark.outcomes.events import event_summaries
from longmark.outcomes.events.event_link import EventLink
from longmark.outcomes.events.event_task import EventTask
from longmark.pipeline.fitted import Pipeline
from longmark.report import plots
from longmark.report.pieces import Block, Picture, Table, labelled, number, paragraph, percent
from longmark.text import listed
from longmark.validation.task_results import TaskResults

SCALE = "The AUC at a time is the chance that one who has the event by then is ranked above one who is free of it."
EFFECT = "log hazard ratios"
ALLELE = "risk allele"
CALLS: tuple[str, ...] = ()
MOST_HORIZONS = 4  # in the picture of calibration


def title(task: EventTask) -> str:
    return f"Time to {_event(task)}" + (f", from {' or '.join(task.among)}" if task.among else "")


def definition(found: TaskResults) -> str:
    task = cast(EventTask, found.task)
    return (
        f"The risk of {_event(task)} within {listed(map('{:g}'.format, task.horizons), 10)} months was predicted at "
        f"{f'month {task.landmark:g}' if task.landmark else 'baseline'}, for those still free of it. No later value "
        "of theirs was used."
    )


def procedure(found: TaskResults) -> str:
    competing = (found.predictions(found.best)["event"] == 2).any()
    return paragraph(
        "Risks are cumulative incidences, from a hazard for each cause." if competing else None,
        "Training subjects' other visits served as further landmarks." if found.stacks_landmarks else None,
        "Risks were calibrated on the inner folds' scores. The AUC and Brier score at each horizon, and Uno's "
        "concordance up to the last, were weighted by the inverse probability of censoring.",
    )


def directions(task: EventTask) -> tuple[str, str]:
    return "lower means more risk", "higher means more risk"


def blocks(found: TaskResults) -> list[Block]:
    """Incidence by predicted risk, calibration, the scores by horizon, and the numbers at risk."""
    task, predictions = cast(EventTask, found.task), found.predictions(found.best)
    groups = list(event_summaries.incidence_curves(predictions, task.horizons[-1]).groupby("group"))
    names = ["Lowest third", "Middle third", "Highest third"] if len(groups) == 3 else ["Lower risk", "Higher risk"]
    curves = {
        f"{name} ({group['at_risk'].iloc[0]:,.0f} subjects)": group[["month", "observed", "low", "high"]]
        for name, (_, group) in zip(names, groups, strict=False)
    }
    incidence = plots.lines(curves, "Months after the landmark", "Cumulative incidence")
    shown = {
        f"{h:g} months": event_summaries.calibration_groups(predictions, h) for h in task.horizons[-MOST_HORIZONS:]
    }
    calibration = plots.agreement(shown, "Predicted risk", "Observed incidence")
    caption = (
        "Aalen-Johansen incidence in groups of like risk, with 95% intervals. Trustworthy risks lie on the diagonal. "
        f"Observed over expected events, by horizon: {listed(map(number, task.calibration(predictions).values()), 10)}."
    )
    counts = event_summaries.follow_up(predictions, np.array([0, *task.horizons]))
    header = ["Months after the landmark", "At risk", "Events", "Competing events", "Censored"]
    rows = [[f"{month:g}", *(f"{count:,.0f}" for count in rest)] for month, *rest in counts.to_numpy()]
    by_horizon = [_by_horizon(found, "auc", "AUC"), _by_horizon(found, "brier", "Brier score")]
    return [
        Picture("incidence", "Incidence by predicted risk", "Aalen-Johansen estimates, with 95% intervals.", incidence),
        Picture("calibration", "Calibration", caption, calibration),
        *(by_horizon if len(task.horizons) > 1 else []),
        Table("at-risk", "Numbers at risk", "The other counts are cumulative.", header, rows, data=counts),
    ]


def outlook(predictions: pd.DataFrame) -> str:
    first = predictions.iloc[0]
    risks = [f"{percent(risk)} within {name[5:]}" for name, risk in first.filter(like="risk_").items()]
    return f"Risk from month {first['landmark']:.0f}: {listed(risks)} months"


def courses(pipeline: Pipeline, cases: Cases, predictions: pd.DataFrame) -> pd.DataFrame:
    link = cast(EventLink, pipeline.link)
    curves = event_summaries.risk_curves(link, pipeline.predictor.scores(pipeline.columns(cases)), cases)
    return curves.assign(predicted=100 * curves["risk"], name=f"Risk of {link.target} (%)")


def _event(task: EventTask) -> str:
    return "the event" if task.target == "event" else task.target


def _by_horizon(found: TaskResults, metric: str, label: str) -> Picture:
    horizons, labels = cast(EventTask, found.task).horizons, labelled(found, 3)
    scores = {name: found.metrics.loc[[(f"{metric}_{h:g}", name) for h in horizons]] for name in labels}
    curves = {labels[name]: own.set_axis(horizons).reset_index() for name, own in scores.items()}
    curves = {label: own if k == 0 else own.iloc[:, :2] for k, (label, own) in enumerate(curves.items())}
    chart = plots.lines(curves, "Horizon (months)", label, [labels[name] for name in found.controls])
    return Picture(
        f"{metric}-by-horizon", f"{label} by horizon", f"The band is the 95% interval of `{found.best}`.", chart
    )
