"""How much each feature moves a pipeline's scores, and which way."""

import numpy as np
import pandas as pd

from longmark.models.problem import CONTEXT
from longmark.pipeline.fitted import Pipeline
from longmark.preprocessing.columns import Columns


def importance(
    pipeline: Pipeline, columns: Columns, features: pd.Index, loadings: dict[str, pd.DataFrame]
) -> pd.DataFrame:
    """One row for each feature or variant, among some training cases. Of the link's columns, only `features` count.

    `importance` is its share of how much the scores move, and `change` the part of that share which comes from slopes.
    `agreement` is its share times the correlation of its values with what they add to the first target's score.
    `loadings` has columns x features for each modality whose columns mix its features.
    """
    moves = [
        pipeline.predictor.contributions(columns, target) * slope
        for target, (_, slope) in pipeline.link.effects().items()
    ]
    X, first = columns.values - columns.values.mean(axis=0), moves[0] - moves[0].mean(axis=0)
    correlation = (X * first).sum(axis=0) / np.sqrt((X**2).sum(axis=0) * (first**2).sum(axis=0)).clip(1e-300)
    layout, size = pipeline.layout, np.abs(moves).mean(axis=(0, 1))
    parts = {"importance": size, "change": size * (layout["part"] == "slope"), "agreement": size * correlation}
    table = layout.assign(**parts)[(layout["part"] != CONTEXT) | layout["feature"].isin(features)]
    tables = [
        _traced(own, loadings[name]) if name in loadings else own.set_index("feature")[list(parts)]
        for name, own in table.groupby("modality", sort=False)
    ]
    shares = pd.concat(tables or [table[list(parts)]]).reindex(columns=list(parts)).groupby(level=0, sort=False).sum()
    return shares / max(shares["importance"].sum(), 1e-300)


def _traced(columns: pd.DataFrame, loadings: pd.DataFrame) -> pd.DataFrame:
    """The importance of columns that mix features, handed to the features. Loadings have no sign."""
    shares = loadings.div(loadings.sum(axis=1).clip(1e-12), axis=0)
    return shares.T.dot(columns["importance"].to_numpy()).to_frame("importance")
