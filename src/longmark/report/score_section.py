"""What the report says and draws for the forecast or estimate of a score."""

from typing import cast

import numpy as np
import pandas as pd

from longmark.outcomes import Cases
from longmark.outcomes.scores import score_summaries
from longmark.outcomes.scores.forecast_link import ForecastLink
from longmark.outcomes.scores.forecast_task import ForecastTask
from longmark.outcomes.scores.score_link import ScoreLink
from longmark.outcomes.scores.score_task import ScoreTask
from longmark.pipeline.fitted import Pipeline
from longmark.report import canvas, plots
from longmark.report.pieces import Block, Picture, Table, digits, interval, labelled, number, paragraph
from longmark.solvers.thinning import thinned
from longmark.text import counted
from longmark.validation.task_results import TaskResults

SCALE = "The mean absolute error is in the score's own units; chance is predicting the mean for everyone."
EFFECT = "in the score's units"
ALLELE = "effect allele"
CALLS: tuple[str, ...] = ()
POINTS, STEPS = 1000, 24


def title(task: ScoreTask) -> str:
    return f"{'Forecast' if isinstance(task, ForecastTask) else 'Estimate'} of {canvas.shortened(task.score, 60)}"


def definition(found: TaskResults) -> str:
    task, landmark = cast(ScoreTask, found.task), found.results.plan.options.landmark
    if not isinstance(task, ForecastTask):
        when = "each visit" if landmark is None else f"month {landmark:g}"
        return f"{task.score} was estimated at {when} from the other features up to then, without its own past."
    absent = sum(count for reason, count in task.outside_because.items() if "came back" in reason)
    return paragraph(
        f"From the history up to {f'month {landmark:g}' if landmark else 'baseline'}, its own included, "
        f"{task.score} was forecast at each later visit within {task.horizons[-1]:g} months.",
        f"{counted(absent, 'subject')} did not come back in that time and cannot be scored, so the errors hold for "
        "those who did."
        if absent
        else None,
    )


def procedure(found: TaskResults) -> str:
    is_forecast = isinstance(found.task, ForecastTask)
    return paragraph(
        "Training subjects' other visits served as further landmarks."
        if is_forecast and found.stacks_landmarks
        else None,
        "A forecast starts from a median regression on the score's own past, and the model learns what remains. It is "
        "drawn back to the last value as far as the inner folds leave it in doubt that it does better."
        if is_forecast and found.contenders
        else None,
        "The 90% prediction intervals are conformal, from the inner folds' errors. Each subject counts alike in every "
        "metric, however often they came.",
    )


def directions(task: ScoreTask) -> tuple[str, str]:
    name = canvas.shortened(task.score, 16)
    if isinstance(task, ForecastTask):
        return f"goes with a fall in {name}", f"goes with a rise in {name}"
    return f"goes with lower {name}", f"goes with higher {name}"


def blocks(found: TaskResults) -> list[Block]:
    """Predicted against observed; for a forecast, error and coverage by the time ahead."""
    task, predictions = cast(ScoreTask, found.task), found.predictions(found.best).query("repeat == 0")
    name, shown = canvas.shortened(task.score, 24), thinned(predictions[["predicted", "observed"]].to_numpy(), POINTS)
    figure, axes = canvas.chart(f"Predicted {name}", f"Observed {name}")
    axes.plot(*shown.T, "o", color=canvas.BLUE, alpha=0.35, markersize=3, markeredgewidth=0)
    plots.diagonal(axes)
    sampled = f", of which {len(shown):,} are drawn" if len(shown) < len(predictions) else ""
    caption = f"One prediction for each of {counted(len(predictions), 'visit')}{sampled}."
    scatter = Picture("predicted-observed", "Predicted against observed", caption, figure)
    return [scatter, *(_by_time(found, task) if isinstance(task, ForecastTask) else [])]


def outlook(predictions: pd.DataFrame) -> str:
    month, value, low, high = predictions[["month", "predicted", "low", "high"]].iloc[-1]
    form = digits(max(abs(low), abs(high)))
    return f"Predicted at month {month:.0f}: {number(value, form)} (90% interval {interval(low, high, form)})"


def courses(pipeline: Pipeline, cases: Cases, predictions: pd.DataFrame) -> pd.DataFrame:
    """A forecast is drawn at every step up to the last horizon, however few were asked for."""
    score = cast(ScoreLink, pipeline.link).score
    if isinstance(pipeline.link, ForecastLink):
        ends = cases.table["month"].groupby(cases.members).max()
        months = np.linspace(cases.sample.landmarks[ends.index], ends.to_numpy(), STEPS + 1, axis=1)[:, 1:]
        cases = Cases(cases.sample, np.repeat(ends.index.to_numpy(), STEPS), pd.DataFrame({"month": months.ravel()}))
        subjects = cases.sample.cohort.subjects.index[cases.subjects]
        predictions = cases.table.join(pipeline.predict(cases)).assign(subject=subjects)
    return score_summaries.courses(cases.sample.cohort, score, predictions).assign(name=score)


def _by_time(found: TaskResults, task: ForecastTask) -> list[Block]:
    labels, by_method = labelled(found, 3), dict(list(found.table("predictions").groupby("method")))
    errors = {label: score_summaries.errors_by_time(task, by_method[name]) for name, label in labels.items()}
    curves = {label: own[["ahead", "mae"]] for label, own in errors.items()}
    chart = plots.lines(curves, "Months ahead", "Mean absolute error", [labels[name] for name in found.controls])
    chart.axes[0].set_ylim(bottom=0)
    times, history = errors[labels[found.best]], score_summaries.errors_by_history(task, by_method[found.best])
    groups = [*(f"{start:.3g} to {end:.3g} months ahead" for start, end in times[["start", "end"]].to_numpy())]
    groups += [f"From {visits}" for visits in history["history"]]
    table = pd.concat([times, history]).assign(group=groups)[["group", "subjects", "mae", "coverage", "width"]]
    form = digits(table["mae"].max())
    rows = [
        [g, f"{n:,}", number(mae, form), f"{held:.0%}", number(width, form)]
        for g, n, mae, held, width in table.to_numpy()
    ]
    header = ["", "Subjects", "Mean absolute error", "Coverage", "Mean width"]
    caption = "Coverage is the share of visits inside their 90% prediction interval."
    return [
        Picture("error-by-time", "Error by time ahead", "In thirds of the horizon.", chart),
        f"Each forecast starts from the subject's own course of {task.score}. The other features, and any value that a "
        "modality adds, are over and above that.",
        Table("coverage", "Error and coverage", caption, header, rows, data=table),
    ]
