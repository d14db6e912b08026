"""The blocks of one training set, each fitted once for all the methods that use it."""

from __future__ import annotations

from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from longmark.cohort import SNP, Sample
from longmark.models.methods import Method
from longmark.models.problem import Settings
from longmark.options.study import TrainingOptions
from longmark.outcomes import OUTSIDE, Task
from longmark.pipeline.blocks import Block, Measures
from longmark.pipeline.design import ALL, Lesson, Source
from longmark.pipeline.first_visits import first_visits
from longmark.preprocessing.attendance import follows_class
from longmark.preprocessing.columns import Columns
from longmark.preprocessing.controls import Facts
from longmark.preprocessing.preparation import MIN_CONTROLS, Preparation, Prepared
from longmark.preprocessing.screening import Screening, screen


class BlockRecord(NamedTuple):
    """What was done to one modality, for the report's methods.

    Attributes
    ----------
    features : how many the block has.
    is_measured : whether it is measured at visits. The rest applies only then.
    head_size_from : whose slopes took head size out, "controls" or "subjects"; empty if it stayed in.
    covariates : whether any were regressed out.
    sites : how many were harmonised.
    dropped : the features that never varied.
    """

    modality: str
    features: int
    is_measured: bool = False
    head_size_from: str = ""
    covariates: bool = False
    sites: int = 0
    dropped: tuple[str, ...] = ()


class Preparing:
    """Fits blocks to the training subjects' `sample`, and keeps them and their columns."""

    def __init__(self, task: Task, sample: Sample, lesson: Lesson, options: TrainingOptions) -> None:
        self.sample, self.lesson, self.options = sample, lesson, options
        self.strata, self.controls = task.strata[sample.subjects], task.controls[sample.subjects]
        self._prepared: dict[str, tuple[Preparation, Prepared]] = {}
        self._sources: dict[str, Source] = {}
        self.variants_passed: int | None = None  # quality control, once a method has asked for variants

    def prepared(self, modality: str) -> tuple[Preparation, Prepared]:
        """A modality's adjustment, and the training visits after it."""
        if modality not in self._prepared:
            history, harmonize = self.sample.history(modality), self.sample.cohort.reading.site is not None
            preparation = Preparation.fit(history, self.strata, self.controls, self.options, harmonize)
            self._prepared[modality] = preparation, preparation.transform(history)
        return self._prepared[modality]

    def source(self, method: Method, modality: str, settings: Settings) -> Source | None:
        """A method's block of one modality, with these settings of its representation; None if it can have none."""
        if modality == SNP:
            return self._variants if method.model.linear or not self.genotyping_follows_strata else None
        key = repr((modality, method.representation, method.model.linear, method.match_visits, settings))
        if key not in self._sources:
            self._sources[key] = self._fit(method, modality, settings)
        return self._sources[key]

    def at_first_visit(self, source: Source) -> Source:
        """The same block, with the columns that the training cases would have had without their follow-ups."""
        block = source.block
        if not isinstance(block, Measures):
            return source
        if (key := f"first visits of {id(block)}") not in self._sources:
            columns = block.transform(first_visits(self.lesson.cases.sample))
            self._sources[key] = source._replace(columns=lambda members, _: columns.take(members))
        return self._sources[key]

    def record(self, block: Block) -> BlockRecord:
        record = BlockRecord(block.modality, len(set(block.describe()[0])))
        if not isinstance(block, Measures):
            return record
        steps = block.preparation
        if steps.head_size:
            sized = ~np.isnan(self.sample.history(block.modality).head_sizes)
            has_controls = (sized & self.controls).sum() >= MIN_CONTROLS
            record = record._replace(head_size_from="controls" if has_controls else "subjects")
        return record._replace(
            is_measured=True,
            covariates=bool(steps.covariates),
            sites=len(steps.combat.sites) if steps.combat else 0,
            dropped=tuple(steps.unused(block.features)),
        )

    def _screen(self) -> Screening | None:
        """The screened variants; None without genotypes of subjects in the task."""
        genotypes, lesson = self.sample.genotypes, self.lesson
        if genotypes is None or not genotypes.present[self.strata != OUTSIDE].any():
            return None
        owners, size = lesson.cases.subjects, len(self.sample.cohort)
        totals = [np.bincount(owners, target.residual() * target.weight, size) for target in lesson.targets]
        residuals = np.array(totals)[list(lesson.link.effects())][:, self.sample.subjects]
        return screen(genotypes, self.strata, residuals, lesson.fold_of[self.sample.subjects], self.options)

    @cached_property
    def genotyping_follows_strata(self) -> bool:
        """Whether a model that can tell an imputed genotype could read the outcome from who has genotypes."""
        return self.options.match_visits and follows_class(self.sample.genotyped, self.strata)

    def _fit(self, method: Method, modality: str, settings: Settings) -> Source:
        cases = self.lesson.cases
        if method.representation is None:
            facts = Facts.fit(modality, cases.sample.take(np.unique(cases.members)))
            return self._source(facts, facts.transform(cases.sample))
        preparation, prepared = self.prepared(modality)
        guard = {"linear": method.model.linear, "guarded": self.options.match_visits and method.match_visits}
        # Those outside the task who give cases are represented too, so they count here.
        strata = np.where(np.isin(self.sample.subjects, cases.subjects), self.strata.clip(0), self.strata)
        representation, columns = method.representation.fit_transform(prepared, strata, **guard, **settings)
        features = tuple(self.sample.cohort.modalities[modality].features.index)
        block = Measures(modality, features, preparation, representation)
        return self._source(block, columns if cases.sample is self.sample else block.transform(cases.sample))

    def _source(self, block: Block, columns: Columns) -> Source:
        lesson = self.lesson  # a source that held `self` would be a cycle, and outlive its fold
        related = cache(lambda name: block.transform(lesson.related()[name][0].sample))
        return Source(
            block, lambda members, _: columns.take(members), lambda name, members, _: related(name).take(members)
        )

    @cached_property
    def _variants(self) -> Source | None:
        screening, lesson = self._screen(), self.lesson
        self.variants_passed = screening.passed if screening else None
        if screening is None or not all(columns.size for columns in screening.columns):
            return None
        member_of = np.zeros(len(self.sample.cohort), dtype=int)
        member_of[self.sample.subjects] = np.arange(len(self.sample))

        def of_subjects(subjects: np.ndarray, fold: int) -> Columns:
            return Columns(screening.columns[-1 if fold == ALL else fold][member_of[subjects]].astype(float))

        return Source(
            screening.variants,
            lambda members, fold: of_subjects(lesson.cases.sample.subjects[members], fold),
            lambda name, members, fold: of_subjects(lesson.related()[name][0].sample.subjects[members], fold),
        )
