"""Grey matter volumes of the 90 cerebral regions of the AAL atlas."""

from __future__ import annotations

import numpy as np
import pandas as pd

# Lobe -> structure -> a rough volume of one side, in ml. The number is the structure's place in the atlas.
LOBES = {
    "frontal": {
        "Precentral": (1, 10.5), "Frontal_Sup": (2, 11.0), "Frontal_Sup_Orb": (3, 3.4), "Frontal_Mid": (4, 16.0),
        "Frontal_Mid_Orb": (5, 3.3), "Frontal_Inf_Oper": (6, 4.0), "Frontal_Inf_Tri": (7, 7.2),
        "Frontal_Inf_Orb": (8, 5.9), "Rolandic_Oper": (9, 4.2), "Supp_Motor_Area": (10, 7.0), "Olfactory": (11, 1.2),
        "Frontal_Sup_Medial": (12, 7.8), "Frontal_Med_Orb": (13, 2.8), "Rectus": (14, 3.0),
    },
    "limbic": {
        "Insula": (15, 7.3), "Cingulum_Ant": (16, 4.9), "Cingulum_Mid": (17, 7.8), "Cingulum_Post": (18, 1.2),
        "Hippocampus": (19, 3.7), "ParaHippocampal": (20, 4.3), "Amygdala": (21, 1.1),
    },
    "occipital": {
        "Calcarine": (22, 7.2), "Cuneus": (23, 4.7), "Lingual": (24, 8.0), "Occipital_Sup": (25, 4.0),
        "Occipital_Mid": (26, 9.5), "Occipital_Inf": (27, 3.5),
    },
    "parietal": {
        "Postcentral": (29, 11.2), "Parietal_Sup": (30, 6.0), "Parietal_Inf": (31, 6.6), "SupraMarginal": (32, 5.6),
        "Angular": (33, 5.2), "Precuneus": (34, 11.0), "Paracentral_Lobule": (35, 2.9),
    },
    "subcortical": {"Caudate": (36, 3.5), "Putamen": (37, 3.9), "Pallidum": (38, 0.5), "Thalamus": (39, 3.6)},
    "temporal": {
        "Fusiform": (28, 10.2), "Heschl": (40, 0.9), "Temporal_Sup": (41, 9.2), "Temporal_Pole_Sup": (42, 3.7),
        "Temporal_Mid": (43, 17.5), "Temporal_Pole_Mid": (44, 3.1), "Temporal_Inf": (45, 13.0),
    },
}  # fmt: skip

# The loss in log volume from CN to AD. No other structure is touched by the disease.
ATROPHY = {
    "Hippocampus": 0.130,
    "Amygdala": 0.115,
    "ParaHippocampal": 0.090,
    "Temporal_Inf": 0.070,
    "Temporal_Mid": 0.070,
    "Fusiform": 0.055,
    "Temporal_Pole_Mid": 0.050,
    "Cingulum_Post": 0.050,
    "Precuneus": 0.045,
    "Angular": 0.045,
}
YEARLY_AGEING = {"subcortical": 0.002, "occipital": 0.003, "limbic": 0.006}
OTHER_YEARLY_AGEING = 0.005

# Standard deviations of log volume: what all regions share, a lobe's, the two sides of a structure, and one region.
ANATOMY_SPREAD = (0.035, 0.030, 0.050, 0.040)
SITE_SPREAD = (0.015, 0.010, 0.010, 0.005)
SCAN_SPREAD = (0.008, 0.006, 0.006, 0.016)
CORRUPT_SCANS = 0.03
CORRUPT_NOISE = 9

REGIONS = (
    pd.DataFrame(
        [
            (place, f"{structure}_{side}", structure, lobe, 1000 * millilitres)
            for lobe, structures in LOBES.items()
            for structure, (place, millilitres) in structures.items()
            for side in "LR"
        ],
        columns=["place", "name", "structure", "lobe", "volume"],
    )
    .sort_values(["place", "name"])
    .set_index("name")
    .rename_axis(None)
)


def planted_effects() -> pd.Series:
    """The change in log volume from CN to AD, for the regions that have one."""
    return -REGIONS["structure"].map(ATROPHY).dropna().sort_values(ascending=False, kind="stable")


def draw_volumes(people: pd.DataFrame, scans: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """One row a scan and one column a region, in cubic millimetres."""
    sites = people["site_number"].to_numpy()
    anatomy = _correlated(len(people), ANATOMY_SPREAD, rng) + _correlated(sites.max() + 1, SITE_SPREAD, rng)[sites]
    anatomy += 0.8 * np.log(people[["icv"]].to_numpy() / 1.55e6)

    logs = _correlated(len(scans), SCAN_SPREAD, rng)
    logs[rng.random(len(scans)) < CORRUPT_SCANS] *= CORRUPT_NOISE
    logs += anatomy[scans["person"]]
    logs -= np.outer(scans["age"] - 75, REGIONS["lobe"].map(YEARLY_AGEING).fillna(OTHER_YEARLY_AGEING))
    logs += np.outer(scans["severity"], planted_effects().reindex(REGIONS.index, fill_value=0))
    return pd.DataFrame((np.exp(logs) * REGIONS["volume"].to_numpy()).round(1), columns=REGIONS.index, copy=False)


def _correlated(rows: int, spreads: tuple[float, ...], rng: np.random.Generator) -> np.ndarray:
    """Normal deviations that regions share more the closer they are related."""
    levels = (np.zeros(len(REGIONS)), REGIONS["lobe"], REGIONS["structure"], REGIONS.index)
    total = np.zeros((rows, len(REGIONS)))
    for level, spread in zip(levels, spreads, strict=True):
        member_of, units = pd.factorize(level)
        total += rng.normal(0, spread, (rows, len(units)))[:, member_of]
    return total
