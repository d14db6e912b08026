"""The two papers' methods and the trajectory model as scikit-learn estimators."""

from longmark.estimators.enricher import LongitudinalEnricher
from longmark.estimators.hmfss import HMFSSClassifier
from longmark.estimators.trajectory_transformer import TrajectoryTransformer

__all__ = ["HMFSSClassifier", "LongitudinalEnricher", "TrajectoryTransformer"]
