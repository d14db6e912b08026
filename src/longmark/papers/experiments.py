"""What the two papers' experiments share."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from longmark.cohort import DEMOGRAPHICS, MRI, Cohort
from longmark.report.pieces import estimate
from longmark.text import listed


def scans_alone(cohort: Cohort, *, genotypes: bool) -> tuple[Cohort, list[str]]:
    """The cohort with its MRI, or failing that whatever it measures at visits; and a sentence on what that skips."""
    kept = [MRI] if MRI in cohort.modalities else [name for name in cohort.modalities if name != DEMOGRAPHICS]
    if not kept:
        return cohort, []
    modalities = {name: cohort.modalities[name] for name in kept}
    narrowed = replace(cohort, modalities=modalities, genotypes=cohort.genotypes if genotypes else None)
    skipped = [name for name in cohort.default_modalities if name not in narrowed.default_modalities]
    return narrowed, [f"Skipped {listed(skipped)}, which the paper does not use."] if skipped else []


def marked(score: pd.Series, verdicts: Mapping[str, float]) -> str:
    """A cell with a mean and its interval. Of each pair of marks, a verdict of 1 earns the first and -1 the second."""
    marks = "".join(pair[0] if verdict > 0 else pair[1] for pair, verdict in verdicts.items() if abs(verdict) == 1)
    return estimate(score["mean"], score["low"], score["high"], ".3f", f" {marks}".rstrip())
