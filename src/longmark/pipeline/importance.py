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
    moves = [pipeline.moves(columns, target) for target in pipeline.link.effects()]
    X, first = columns.values - columns.values.mean(axis=0), moves[0] - moves[0].mean(axis=0)
    correlation = (X * first).sum(axis=0) / np.sqrt((X**2).sum(axis=0) * (first**2).sum(axis=0)).clip(1e-300)
    size, (modalities, names, parts) = np.abs(moves).mean(axis=(0, 1)), pipeline.layout.to_numpy().T
    shares = np.column_stack([size, size * (parts == "slope"), size * correlation])
    kept = ~np.isin(modalities, [CONTEXT, *loadings])
    kept[modalities == CONTEXT] = [name in features for name in names[modalities == CONTEXT]]
    tables = [pd.DataFrame(shares[kept], names[kept])]
    for modality, own in loadings.items():  # they have no sign, so they give no direction
        handed = size[modalities == modality] @ own.div(own.sum(axis=1).clip(1e-12), axis=0)
        tables.append(pd.DataFrame({0: handed, 1: 0.0, 2: 0.0}))
    totals = pd.concat(tables).groupby(level=0, sort=False).sum()
    return (totals / max(totals[0].sum(), 1e-300)).set_axis(["importance", "change", "agreement"], axis=1)
