"""How much each feature moves a pipeline's scores, and which way."""

import numpy as np
import pandas as pd

from longmark.models.problem import CONTEXT
from longmark.pipeline.fitted import Pipeline
from longmark.preprocessing.columns import Columns


def importance(pipeline: Pipeline, columns: Columns, features: pd.Index) -> pd.DataFrame:
    """One row for each feature or variant, among some training cases. Of the link's columns, only `features` count.

    `importance` is its share of how much the scores move, and `change` the part of that share which comes from slopes.
    `agreement` is its share times the correlation of its values with what they add to the first target's score.
    """
    moves = [
        pipeline.predictor.contributions(columns, target) * slope
        for target, (_, slope) in pipeline.link.effects().items()
    ]
    X, first = columns.values - columns.values.mean(axis=0), moves[0] - moves[0].mean(axis=0)
    correlation = (X * first).sum(axis=0) / np.sqrt((X**2).sum(axis=0) * (first**2).sum(axis=0)).clip(1e-300)
    layout, size = pipeline.layout, np.abs(moves).mean(axis=(0, 1))
    kept = ((layout["part"] != CONTEXT) | layout["feature"].isin(features)).to_numpy()
    by_column = np.column_stack([size, size * (layout["part"] == "slope"), size * correlation])[kept]
    table = pd.DataFrame(by_column / max(size[kept].sum(), 1e-300), columns=["importance", "change", "agreement"])
    return table.groupby(layout["feature"].to_numpy()[kept], sort=False).sum()


def traced(shares: pd.DataFrame, columns: list[str], loadings: np.ndarray, features: tuple[str, ...]) -> pd.DataFrame:
    """The shares, with those of some mixed columns handed to the features by their loadings, which have no sign."""
    handed = shares.loc[columns, "importance"].to_numpy() @ (loadings / loadings.sum(axis=1, keepdims=True).clip(1e-12))
    return pd.concat([pd.DataFrame({"importance": handed}, features), shares.drop(columns)]).fillna(0)
