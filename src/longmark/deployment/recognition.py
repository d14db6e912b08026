"""Recognising the subjects that a model was trained on, from a Bloom filter that holds no id and no value."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from longmark.cohort import Cohort, Sample, Visits
from longmark.cohort.relatives import COMPARED
from longmark.preprocessing.variants import Variants

HASHES = 16
BITS = 32  # for each key. A stranger's key then matches less than once in a million times.
COINCIDENCE = 1e-3  # the most that the chance may be of a stranger's really having some training subject's values
MOST_SHARED = 0.05  # of the keys that should be rare; with more, the features are too alike for any key to be

Features = Mapping[str, Sequence[str]]  # a model's, by modality


@dataclass(frozen=True)
class Seen:
    """A Bloom filter of the training subjects.

    Its keys are hashes: of each visit and each subject's whole record that chance would not repeat, and of all the
    records together.
    """

    bits: np.ndarray

    @classmethod
    def of(cls, cohort: Cohort, subjects: np.ndarray, features: Features, variants: Variants | None) -> Seen:
        """The filter of these subjects."""
        keys, records, rarity = [], np.zeros(len(cohort), np.uint64), np.zeros(len(cohort))
        for visits in _parts(cohort, features, variants):
            hashes, logs = _hashes(visits), _log_chances(visits.values)
            keys.append(_distinctive(hashes, logs, visits.owners, subjects))
            np.add.at(records, visits.owners, hashes)
            rarity[visits.counts > 0] += logs[visits.baselines]  # later visits may only repeat the first
        keys += [_distinctive(records, rarity, np.arange(len(cohort)), subjects), _together(records)]
        every = np.unique(np.concatenate(keys))
        bits = np.zeros(BITS * len(every) + 1024, dtype=bool)
        for places in _places(every, len(bits)):
            bits[places] = True
        return cls(np.packbits(bits))

    def recognises(self, cohort: Cohort, features: Features, variants: Variants | None) -> np.ndarray:
        """Which subjects of a cohort, read for the model, it was trained on."""
        known, records = np.zeros(len(cohort), dtype=bool), np.zeros(len(cohort), np.uint64)
        for visits in _parts(cohort, features, variants):
            hashes = _hashes(visits)
            known[visits.owners[self._holds(hashes)]] = True
            np.add.at(records, visits.owners, hashes)
        return known | self._holds(records) | self._holds(_together(records))

    def _holds(self, keys: np.ndarray) -> np.ndarray:
        bits = np.unpackbits(self.bits)
        return np.all([bits[places] for places in _places(keys, len(bits))], axis=0)


def _parts(cohort: Cohort, features: Features, variants: Variants | None) -> Iterator[Visits]:
    """Some features of each modality in single precision, and the model's variants as one visit."""
    for name in features.keys() & cohort.modalities.keys():
        visits = cohort.modalities[name].select(list(features[name][:: max(1, len(features[name]) // COMPARED)])).visits
        with np.errstate(over="ignore"):  # a value too large for that only tells nobody apart
            values = visits.values.astype(np.float32)
        yield replace(visits, values=values)
    if variants:
        sample = Sample.of(cohort)
        counts = variants.counts(sample).astype(np.float32)
        yield Visits(counts, np.zeros(len(cohort)), np.arange(len(cohort) + 1)).where(sample.genotyped)


def _log_chances(values: np.ndarray) -> np.ndarray:
    """The logarithm of the chance that a stranger has each row's values, were the columns independent."""
    logs = np.zeros(len(values))
    for column in values.T:
        _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        # Good and Turing: a value seen once is the rarer, the fewer others were seen twice.
        once = min(1, 2 * ((counts == 2).sum() + 1) / max((counts == 1).sum(), 1))
        logs += np.log(np.where(counts == 1, once, counts)[codes] / len(column))
    return logs


def _hashes(visits: Visits) -> np.ndarray:
    """One key a visit."""
    # Adding zero turns -0 into 0.
    table = pd.DataFrame(np.nan_to_num(visits.values, nan=np.inf, posinf=np.inf) + np.float32(0))
    return pd.util.hash_pandas_object(table, index=False).to_numpy()


def _distinctive(hashes: np.ndarray, logs: np.ndarray, owners: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """These subjects' keys that nobody else should have, and nobody has. `logs` are of each key's chance."""
    is_rare = (logs < np.log(COINCIDENCE / max(len(logs), 1))) & np.isin(owners, subjects)
    is_shared = pd.Series(owners[is_rare]).groupby(hashes[is_rare]).nunique() > 1
    return is_shared.index[~is_shared & (is_shared.mean() <= MOST_SHARED)].to_numpy(np.uint64)


def _together(records: np.ndarray) -> np.ndarray:
    """One key for a whole cohort, in any order. It serves where no single subject is distinctive."""
    return pd.util.hash_array(records[records > 0]).sum(keepdims=True) + np.uint64(1)


def _places(keys: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """The bit that each key sets in a filter of this size, under each hash function in turn."""
    for _ in range(HASHES):
        keys = pd.util.hash_array(keys + np.uint64(1))
        yield keys % np.uint64(size)
