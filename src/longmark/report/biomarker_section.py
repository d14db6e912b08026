"""The section on the features and variants that the best method relied on."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from longmark.cohort import SNP
from longmark.report import plots
from longmark.report.brain import brain_map
from longmark.report.kinds import KINDS
from longmark.report.pieces import Block, Picture, Remark, Section, Table, capitalized, number, p_value, paragraph
from longmark.text import counted
from longmark.validation.task_results import SIGNIFICANT, TaskResults

SHOWN, VARIANTS = 15, 8
STANDS_OUT = (
    "A feature stands out if, taken alone, it is associated with the outcome in the test folds at a false discovery "
    "rate (q) under 5% among all the features of its modality."
)


def biomarkers(found: TaskResults) -> Section:
    """The best method's features, and the variants of the best method that used any."""
    tables = {method: _described(found, method) for method in found.contenders if len(found.biomarkers(method))}
    blocks: list[Block] = []
    for method, table in list(tables.items())[:1]:
        if not found.beats_chance(method):
            blocks.append(Remark(f"`{method}` was not shown to beat chance, so its ranking deserves little trust."))
        blocks += _features(found, method, table)
    blocks += [_variants(found, method, table) for method, table in tables.items() if SNP in set(table["modality"])][:1]
    return Section("Biomarkers", blocks)


def _described(found: TaskResults, method: str) -> pd.DataFrame:
    """A model can give a feature the opposite sign to correct for another. That is not shown as a direction."""
    table = found.biomarkers(method)
    sign = table["direction"].mask(table["direction"] * table["z"] < 0, 0).astype(int)
    return table.assign(sign=sign, stands_out=table["q"] < SIGNIFICANT)


def _features(found: TaskResults, method: str, table: pd.DataFrame) -> list[Block]:
    lower, higher = KINDS[found.task.kind].directions(found.task)
    meanings, top = (lower, "mixed", higher), table[:SHOWN]
    bars = plots.importance(top["importance"], top["sign"].to_numpy(), meanings, (top["q"] >= SIGNIFICANT).to_numpy())
    caption = (
        "Hollow bars do not stand out from noise. Importance shows what the model uses, not what causes disease; "
        "features that vary together share it."
    )
    signed = table["importance"] * table["sign"]
    brain = brain_map(signed.where(table["sign"] != 0), table["rank"], (lower, higher), found.results.options.atlas)
    columns = {
        "Feature": top.index,
        "Modality": top["modality"].fillna(""),
        "Direction": [paragraph(_counted(row), meanings[row.sign + 1]) for row in top.itertuples()],
        "Through": np.select([top["change"] > 2 / 3, top["change"] > 1 / 3], ["change", "both"], "level"),
        "Rank": top["rank"].astype(str),
        "Importance": top["importance"].map("{:.1%}".format),
        "Stands out (q)": _standing(top),
    }
    if not (table["change"] > 0).any():
        del columns["Through"]
    summary = paragraph(
        f"Of the {counted(len(table), 'feature')} that it used, {table['stands_out'].sum():,} stood out from noise.",
        STANDS_OUT,
        "“Through” says whether the model read its level or its change over time." if "Through" in columns else None,
    )
    rows, data = list(zip(*columns.values(), strict=True)), found.biomarkers(method).reset_index()
    return [
        Picture("features", f"The leading features of `{method}`", caption, bars),
        *brain,
        Table(
            "biomarkers", f"The leading features of `{method}`", summary, list(columns), rows, len(columns) - 3, data
        ),
    ]


def _variants(found: TaskResults, method: str, table: pd.DataFrame) -> Table:
    assert found.task.cohort.genotypes
    table, known = table[table["modality"] == SNP], found.task.cohort.genotypes.variants
    table = table.join(known[known["id"].isin(table.index)].set_index("id")[["chromosome", "position", "other_allele"]])
    other = table["other_allele"].mask(table["other_allele"] == "", "not " + table["allele"])
    table["risk_allele"] = np.select([table["sign"] > 0, table["sign"] < 0], [table["allele"], other], "")
    top = table[:VARIANTS]
    places = [
        f"{chromosome}:{place:,}" if place > 0 else ""
        for chromosome, place in top[["chromosome", "position"]].to_numpy()
    ]
    rows = list(
        zip(top.index, places, top["risk_allele"], top["importance"].map("{:.1%}".format), _standing(top), strict=True)
    )
    kind = KINDS[found.task.kind]
    caption = f"For the count of the {kind.ALLELE}: {kind.directions(found.task)[1]}."
    header = ["Variant", "Position", capitalized(kind.ALLELE), "Importance", "Stands out (q)"]
    data = table.drop(columns=["sign", "stands_out"]).reset_index()
    return Table("variants", f"The leading variants of `{method}`", caption, header, rows, 3, data)


def _counted(row: Any) -> str | None:
    """What a code counts, where the name does not say."""
    return "male:" if row.Index == "sex" else None if pd.isna(row.allele) else f"allele {row.allele}:"


def _standing(table: pd.DataFrame) -> list[str]:
    return [number(q) and f"{'yes' if q < SIGNIFICANT else 'no'} ({p_value(q)})" for q in table["q"]]
