"""The section on the regions and variants that the models relied on."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from longmark.report import brain, plots
from longmark.report.blocks import Picture, Section
from longmark.report.canvas import svg
from longmark.report.regions import locate
from longmark.study.reporting.outcome import Outcome
from longmark.study.results import TOP

if TYPE_CHECKING:
    from longmark.imaging.atlas import Atlas

BARS = 15
MAPPED = 30  # features on the glass brain; more would hide the leading ones


def biomarkers_section(outcome: Outcome, atlas: Atlas | None) -> Section:
    """The best method's features. Measures or variants that are not among them come from the best method with any."""
    section, charts = Section("What the models relied on", []), outcome.leading_biomarkers(BARS)
    mapped = False
    for kind, method, table in charts:
        if not outcome.beats_chance(method):
            section.blocks.append(f"`{method}` was not shown to beat chance, so this ranking may be noise.")
        elif kind == "variants" and not (outcome.tests("genotypes")["verdict"] > 0).any():
            section.blocks.append("Genotypes were not shown to help, so the ranking of the variants may be noise.")
        selected = "kept it" if outcome.methods[method].model.selects else f"ranked it among the top {TOP}"
        caption = (
            f"“Selected” is the share of folds that {selected}. Importance shows what the model uses, not what causes "
            "disease; features that vary together share it."
        )
        chart = svg(plots.importance(table.head(BARS)))
        section.blocks.append(Picture(kind, f"The leading {kind} of `{method}`", caption, chart))
        if not mapped and not table.head(BARS)["variant"].all():
            section.blocks.extend(_on_the_brain(table[~table["variant"]], atlas))
            mapped = True
    if not charts:
        section.blocks.append("No method relied on any measure or variant.")
    return section


def _on_the_brain(measures: pd.DataFrame, atlas: Atlas | None) -> list[Picture | str]:
    if atlas is None:
        return _glass_brain(measures.head(MAPPED))
    regions = measures.join(pd.Series(atlas.labels, atlas.names, name="label"), how="inner").set_index("label")
    if regions.empty:
        unpainted = "The atlas is not painted: none of its regions has the name of a feature that the model used."
        return [unpainted, *_on_the_brain(measures, None)]
    caption = (
        "Slices of the study's atlas, with the subject's left on the left. Numbers are the ranks in the chart above, "
        "and grey regions were not used."
    )
    return [Picture("atlas", "Importance by region", caption, svg(brain.painted_atlas(atlas, regions)))]


def _glass_brain(measures: pd.DataFrame) -> list[Picture | str]:
    places = locate(measures.index).join(measures, on="feature")
    if places.empty:
        return []
    caption = (
        "Each disc lies at a region's centre and grows with its importance. Numbers are the ranks in the chart above."
    )
    if unplaced := len(measures) - places["feature"].nunique():
        caption += f" Of the {len(measures)} leading measures, {unplaced} could not be placed by name."
    if places["feature"].duplicated().any():
        caption += " A measure that names no side is drawn on both."
    discs = places.groupby(["x", "y", "z"], as_index=False).agg({"importance": "sum", "rank": "min"})
    return [Picture("brain", "Importance by region", caption, svg(brain.glass_brain(discs)))]
