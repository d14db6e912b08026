"""What moved a prediction: each feature's contribution, its values, and their place among controls of that age."""

from __future__ import annotations

import numpy as np
import pandas as pd

from longmark.cohort import DEMOGRAPHICS, Sample
from longmark.deployment.norms import z_scores
from longmark.outcomes import Cases
from longmark.pipeline.blocks import Measures
from longmark.pipeline.fitted import Pipeline
from longmark.preprocessing.columns import Columns
from longmark.preprocessing.summaries import Baseline, Last

EXPLAINED = 15  # features for each subject; the rest are summed
OTHERS = "(all others)"


def explanations_of(
    pipeline: Pipeline, norms: pd.DataFrame | None, cases: Cases, predictions: pd.DataFrame, columns: Columns
) -> pd.DataFrame:
    """The rows of explanations.csv for each subject's last case: the strongest features, and the others' sum."""
    table = _strongest(pipeline, cases, predictions, columns)
    case = table.pop("case").to_numpy()
    members = cases.members[case]
    used = _used_values(pipeline, cases.sample, members, table["feature"]).groupby("row")
    table.insert(0, "subject", predictions["subject"].to_numpy()[case])
    table = table.assign(value=used["value"].last(), month=used["month"].last(), visits=used["month"].count())
    return table.assign(visits=table["visits"].replace(0, np.nan), z=z_scores(norms, cases.sample, members, table))


def histories(pipeline: Pipeline, everyone: Sample, asked: Sample, explanations: pd.DataFrame) -> pd.DataFrame:
    """The dated values behind some explanations, as from `_measured_values`, and whether each was `used`."""
    pairs = everyone.cohort.subjects.index.get_indexer(explanations["subject"]), explanations["feature"]
    used = _used_values(pipeline, asked, *pairs)[["row", "visit"]].assign(used=True)
    table = _measured_values(everyone, *pairs).dropna(subset="month").merge(used, how="left")
    return table.assign(used=table["used"].notna())


def _strongest(pipeline: Pipeline, cases: Cases, predictions: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """The `contribution` of each strong `feature` to each subject's last `case`, and what it counts `towards`."""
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
    table = pd.concat(tables).sort_values("case", kind="stable")
    return table[table["contribution"].abs() > 1e-9].reset_index(drop=True)


def _used_values(pipeline: Pipeline, sample: Sample, members: np.ndarray, features: pd.Series) -> pd.DataFrame:
    """Those of `_measured_values` that the pipeline reads, and the counts of its variants."""
    values, kept = _measured_values(sample, members, features), []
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


def _measured_values(sample: Sample, members: np.ndarray, features: pd.Series) -> pd.DataFrame:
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
