"""The two papers' methods as scikit-learn estimators."""

from longmark.estimators.enricher import LongitudinalEnricher
from longmark.estimators.hmfss import HMFSSClassifier

__all__ = ["HMFSSClassifier", "LongitudinalEnricher"]
