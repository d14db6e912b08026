"""What moved a prediction: each feature's contribution, its values, and their place among controls of that age."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from longmark.cohort import DEMOGRAPHICS, Sample
from longmark.outcomes import Cases
from longmark.pipeline.blocks import Measures
from longmark.pipeline.fitted import Pipeline
from longmark.preprocessing.columns import Columns
from longmark.preprocessing.summaries import Baseline, Last
from longmark.solvers.thinning import thinned

EXPLAINED = 15  # features for each subject; the rest are summed
OTHERS = "(all others)"
FEWEST, MOST = 20, 5000  # subjects that a norm rests on
NORM = ["mean", "age", "slope", "spread", "of_controls"]


def fit_norms(sample: Sample, controls: np.ndarray, modalities: Sequence[str]) -> pd.DataFrame:
    """For each `feature`, a line through the last values of the controls, or of everyone if they are too few.

    It has the `mean` at the mean `age`, the `slope` a year, and the `spread` around it. Without ages it is flat.
    """
    tables = []
    for name in (name for name in modalities if name != DEMOGRAPHICS):
        measured = sample.rows[name].counts > 0
        of_controls = bool((measured & controls).sum() >= FEWEST)
        members = sample.take(thinned(np.flatnonzero(measured & controls if of_controls else measured), MOST))
        visits = members.history(name).visits()
        ages = np.where(np.isnan(visits.values), np.nan, _ages(members, visits.owners, visits.months)[:, None])
        values, ages = (pd.DataFrame(table).groupby(visits.owners).last() for table in (visits.values, ages))
        x, y = (ages - ages.mean()).fillna(0), values - values.mean()
        slope = ((x * y).sum() / (x**2).sum()).fillna(0)
        unit = y.abs().max()  # in which no square overflows
        spread = ((y - slope * x) / unit).std(ddof=2) * unit
        line = {"mean": values.mean(), "age": ages.mean(), "slope": slope, "spread": spread}
        features = members.cohort.modalities[name].features.index
        table = pd.DataFrame({"feature": features} | line | {"of_controls": of_controls})
        tables.append(table[(values.count() >= FEWEST) & (table["spread"] > 1e-9 * table["mean"].abs())])
    return pd.concat(tables or [pd.DataFrame(columns=["feature", *NORM])], ignore_index=True)


def explanations_of(
    pipeline: Pipeline, norms: pd.DataFrame | None, cases: Cases, predictions: pd.DataFrame, columns: Columns
) -> pd.DataFrame:
    """The rows of explanations.csv for each subject's last case: the strongest features, and the others' sum."""
    link, last = pipeline.link, ~predictions["subject"].duplicated(keep="last").to_numpy()
    targets = np.where(last, link.explained(predictions), -1)
    tables = [pd.DataFrame({"case": np.zeros(0, int), "towards": "", "feature": "", "contribution": 0.0})]
    for target in np.unique(targets[last]):
        rows = np.flatnonzero(targets == target)
        moves = pipeline.contributions(cases.take(rows), columns.take(rows), target)
        leading = np.argsort(-moves.abs().to_numpy(), axis=1, kind="stable")[:, :EXPLAINED]
        sizes = np.take_along_axis(moves.to_numpy(), leading, axis=1)
        sizes = np.column_stack([sizes, moves.sum(axis=1) - sizes.sum(axis=1)])
        names = np.column_stack([moves.columns.to_numpy(object)[leading], np.full(len(rows), OTHERS, dtype=object)])
        named = {"case": np.repeat(rows, sizes.shape[1]), "towards": link.effects()[target][0]}
        tables.append(pd.DataFrame(named | {"feature": names.ravel(), "contribution": sizes.ravel()}))
    table = pd.concat(tables).sort_values("case", kind="stable").query("abs(contribution) > 1e-9")
    case, table = table["case"].to_numpy(), table.drop(columns="case").reset_index(drop=True)
    members = cases.members[case]
    used = used_values(pipeline, cases.sample, members, table["feature"]).groupby("row")
    table = table.assign(value=used["value"].last(), month=used["month"].last(), visits=used["month"].count())
    norm = (pd.DataFrame(columns=["feature"]) if norms is None else norms).set_index("feature")
    mean, age, slope, spread, _ = norm.reindex(table["feature"], columns=NORM).to_numpy(float).T
    older = np.nan_to_num(_ages(cases.sample, members, table["month"].to_numpy(float)) - age)
    table.insert(0, "subject", predictions["subject"].to_numpy()[case])
    return table.assign(visits=table["visits"].replace(0, np.nan), z=(table["value"] - mean - slope * older) / spread)


def used_values(pipeline: Pipeline, sample: Sample, members: np.ndarray, features: pd.Series) -> pd.DataFrame:
    """Those of `measured_values` that the pipeline reads, and the counts of its variants."""
    values, kept = measured_values(sample, members, features), []
    for block in (block for block in pipeline.blocks if isinstance(block, Measures)):
        history, schedule = sample.history(block.modality), block.preparation.schedule
        visits = schedule.apply(history.rows) if schedule else history.rows
        own = values[(values["modality"] == block.modality) & values["visit"].isin(visits.values)]
        if isinstance(block.representation, Baseline | Last):
            own = own.drop_duplicates("row", keep="first" if isinstance(block.representation, Baseline) else "last")
        kept.append(own)
    kept.append(values[features.isin(pipeline.link.context_names).to_numpy()[values["row"]]])
    if genotypes := sample.genotypes:
        variants = pd.Index(genotypes.variants["id"]).get_indexer(features)
        rows, counts = np.flatnonzero(variants >= 0), genotypes.read(np.arange(len(genotypes.variants)))
        kept.append(pd.DataFrame({"row": rows, "value": counts[members[rows], variants[rows]].astype(float)}))
    return pd.concat(kept).drop_duplicates(["row", "visit"]).sort_values(["row", "month"])


def measured_values(sample: Sample, members: np.ndarray, features: pd.Series) -> pd.DataFrame:
    """Every `value` of some pairs of a member and a feature: the pair's `row`, the `modality`, `visit` and `month`."""
    tables = [pd.DataFrame({"row": np.zeros(0, int), "modality": "", "visit": 0, "month": 0.0, "value": 0.0})]
    for name, modality in sample.cohort.modalities.items():
        column = modality.features.index.get_indexer(features)
        rows = np.flatnonzero(column >= 0)
        visits = sample.rows[name].take(members[rows])
        rows, months = rows[visits.owners], np.nan if name == DEMOGRAPHICS else visits.months
        value = modality.visits.values[visits.values, column[rows]]
        tables.append(
            pd.DataFrame({"row": rows, "modality": name, "visit": visits.values, "month": months, "value": value})
        )
    return pd.concat(tables, ignore_index=True).dropna(subset="value")


def histories(pipeline: Pipeline, everyone: Sample, asked: Sample, explanations: pd.DataFrame) -> pd.DataFrame:
    """The dated `measured_values` of some explanations, among all the visits, and whether each was `used`."""
    pairs = everyone.cohort.subjects.index.get_indexer(explanations["subject"]), explanations["feature"]
    used = used_values(pipeline, asked, *pairs)[["row", "visit"]].assign(used=True)
    table = measured_values(everyone, *pairs).dropna(subset="month").merge(used, how="left")
    return table.assign(used=table["used"].notna())


def _ages(sample: Sample, members: np.ndarray, months: np.ndarray) -> np.ndarray:
    ages = sample.cohort.subjects.reindex(columns=["age"])["age"].to_numpy(float, na_value=np.nan)
    return ages[sample.subjects[members]] + months / 12
