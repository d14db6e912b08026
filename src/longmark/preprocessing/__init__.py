"""What is learned from the training subjects before a model sees them: adjustments, representations and screening."""

from longmark.preprocessing.combat import ComBat
from longmark.preprocessing.preparation import Preparation
from longmark.preprocessing.regression import Regression
from longmark.preprocessing.representations import REPRESENTATIONS
from longmark.preprocessing.schedule import Schedule
from longmark.preprocessing.summaries import Stack
from longmark.solvers.quantiles import QuantileMap
from longmark.solvers.trajectories import Curve, MixedModel

# The steps that a model file may hold, by the tags under which it stores them.
RECORDS: dict[str, type] = {
    "preparation": Preparation,
    "regression": Regression,
    "combat": ComBat,
    "schedule": Schedule,
    "quantile-map": QuantileMap,
    "curve": Curve,
    "mixed-model": MixedModel,
    "stack": Stack,
    **REPRESENTATIONS,
}
