"""What a report shows of forecasts and estimates. Tables of predictions name their subjects by id."""

import numpy as np
import pandas as pd

from longmark.cohort import Cohort, Sample
from longmark.outcomes.scores.forecast_task import ForecastTask
from longmark.outcomes.scores.score_metrics import measure_scores
from longmark.outcomes.scores.score_task import values_of


def errors_by_time(task: ForecastTask, predictions: pd.DataFrame, parts: int = 3) -> pd.DataFrame:
    """One method's metrics in equal parts of the horizon, without those in which nobody came.

    The columns are `start` and `end`, in months after the landmark; `ahead`, the visits' mean; and those of `_summary`.
    """
    subjects = task.cohort.subjects.index.get_indexer(predictions["subject"])
    ahead, step = predictions["month"].to_numpy() - task.sample.landmarks[subjects], task.horizons[-1] / parts
    part = (np.ceil((ahead / step).round(9)) - 1).clip(0, parts - 1)
    rows = [
        {"start": own * step, "end": (own + 1) * step, "ahead": ahead[part == own].mean()}
        | _summary(predictions[part == own])
        for own in np.unique(part)
    ]
    return pd.DataFrame(rows)


def errors_by_history(task: ForecastTask, predictions: pd.DataFrame) -> pd.DataFrame:
    """One method's metrics, by whether the forecast started from "one visit" or "several visits": `history`."""
    subjects = task.cohort.subjects.index.get_indexer(predictions["subject"])
    history = np.where(values_of(task.sample, task.score).counts[subjects] > 1, "several visits", "one visit")
    return pd.DataFrame([{"history": name} | _summary(own) for name, own in predictions.groupby(history)])


def courses(cohort: Cohort, score: str, predictions: pd.DataFrame) -> pd.DataFrame:
    """The predicted subjects' `observed` values, and their `predicted`, `low` and `high`, by `subject` and `month`."""
    predicted = predictions[["subject", "month", "predicted", "low", "high"]].dropna()
    if score not in cohort.features.index:
        return predicted.assign(observed=np.nan)
    scores = values_of(Sample.of(cohort), score)
    ids = cohort.subjects.index[scores.owners]
    observed = pd.DataFrame({"subject": ids, "month": scores.months, "observed": scores.values})
    return observed[ids.isin(predicted["subject"])].merge(predicted, how="outer", on=["subject", "month"])


def _summary(predictions: pd.DataFrame) -> dict[str, float]:
    """The number of `subjects`, each metric, and the intervals' mean `width`."""
    width = (predictions["high"] - predictions["low"]).groupby(predictions["subject"]).mean().mean()
    return {"subjects": predictions["subject"].nunique()} | measure_scores(predictions) | {"width": width}
