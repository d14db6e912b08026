"""Subjects with a single visit, for a model that learned from slopes.

Such a model leans on a change that they cannot show, and is too sure of them. So where its training subjects were
nearly all followed up, a second predictor learns from the same columns at everyone's first visit.
"""

from collections.abc import Sequence

import numpy as np

from longmark.cohort import Sample
from longmark.pipeline.blocks import Block
from longmark.preprocessing.preparation import WINDOW

RARE = 0.15  # of the training subjects. With more, which predictor scores a subject could tell their class.


def _sloped(blocks: Sequence[Block]) -> list[str]:
    return [block.modality for block in blocks if "slope" in block.describe()[1]]


def seen_once(blocks: Sequence[Block], sample: Sample) -> np.ndarray:
    """The members who have a visit but no follow-up, in the blocks that have slopes."""
    seen, followed = np.zeros((2, len(sample)), dtype=bool)
    for visits in (sample.rows[modality] for modality in _sloped(blocks)):
        seen[visits.owners] = True
        followed[visits.owners[visits.elapsed >= WINDOW]] = True
    return seen & ~followed


def lacks_first_visits(blocks: Sequence[Block], sample: Sample) -> bool:
    """Whether the blocks have slopes, and few of these training members were seen once."""
    measured = seen_once(blocks, first_visits(sample))
    return bool(seen_once(blocks, sample).sum() < RARE * measured.sum())


def first_visits(sample: Sample) -> Sample:
    """The sample without its follow-ups."""
    return sample.cut({modality: visits.elapsed < WINDOW for modality, visits in sample.rows.items()})
