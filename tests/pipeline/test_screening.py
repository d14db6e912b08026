from types import SimpleNamespace

import numpy as np
import pandas as pd

from longmark.cohort import ArrayDosages, Genotypes
from longmark.options.study import TrainingOptions
from longmark.preprocessing import screening


def genotypes_of(counts):
    variants = pd.DataFrame({"id": [f"v{i}" for i in range(counts.shape[1])], "chromosome": "1"})
    return Genotypes(variants, np.arange(len(counts)), ArrayDosages(counts.astype(np.float32)))


def screened(counts, y, **options):
    """The screening, and the columns that its block gives the same subjects."""
    genotypes, residuals = genotypes_of(counts), y[None] - y.mean()
    found = screening.screen(genotypes, y, residuals, np.arange(len(y)) // 2 % 3, TrainingOptions(**options))
    return found, found.variants.transform(SimpleNamespace(genotypes=genotypes)).values


def test_quality_control_and_the_screen(monkeypatch):
    random = np.random.default_rng(0)
    counts = random.binomial(2, 0.3, (600, 400)).astype(float)
    y = (counts[:, 10] + counts[:, 300] + random.normal(size=600) > 1.2).astype(int)
    counts[:100, 0], counts[:, 1], counts[:, 2] = np.nan, np.arange(600) < 3, 1 - (np.arange(600) < 30)
    whole, columns = screened(counts, y, max_snps=20)
    assert whole.passed == 397
    assert {"v10", "v300"} <= set(whole.variants.describe()[0])
    assert [columns.shape for columns in whole.columns] == [(600, 20)] * 4
    np.testing.assert_allclose(columns, whole.columns[-1], atol=1e-5)
    monkeypatch.setattr(screening, "BLOCK_CALLS", 600 * 7)
    assert screened(counts, y, max_snps=20)[0].variants.describe()[0] == whole.variants.describe()[0]


def test_hardy_weinberg_is_the_exact_test():
    """In the controls, PLINK gives p = 1.8e-21 for 13/0/187, and 1.0e-5 for 7/16/177."""
    counts = np.tile(np.column_stack([np.repeat([2, 1, 0], sizes) for sizes in ([13, 0, 187], [7, 16, 177])]), (2, 1))
    assert screened(counts, np.arange(400) // 200)[0].variants.describe()[0] == ["v1"]


def test_ancestry_components_remove_stratification():
    random, population = np.random.default_rng(0), np.arange(400) % 2
    counts = random.binomial(2, random.uniform(0.3, 0.7, (2, 300))[population]).astype(float)
    for components, allowed in ((0, (0.3, 1)), (1, (0, 0.1))):
        columns = screened(counts, population, ancestry=components, max_snps=10)[1]
        assert allowed[0] < np.abs(np.corrcoef(population, columns.T)[0, 1:]).max() < allowed[1]
