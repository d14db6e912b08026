"""The methods section, written from the record of what ran."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from longmark import __version__
from longmark.cohort import SNP
from longmark.pipeline.preparing import BlockRecord
from longmark.report.kinds import KINDS
from longmark.report.pieces import Section, paragraph, quoted
from longmark.text import counted, listed
from longmark.validation.outer_fold import FoldResult
from longmark.validation.task_results import TaskResults

PARTS = {
    "auto": "blends several models by their scores in the inner folds, on each feature's level and any slope",
    "trajectory": "is each feature's level and slope, from a mixed model of all the visits",
    "baseline": "is the first visit",
    "last": "is the last visit",
    "mean": "is the mean of the visits",
    "mean-slope": "is the mean of the visits and their yearly change",
    "enriched": "is the first visit, projected onto directions learned from the subject's follow-ups [enrichment]",
    "coordinates": "is the first visit's coordinates along directions learned from the follow-ups [enrichment]",
    "ss-hmfss": "is semi-supervised hierarchical selection of features and subjects, then a linear SVM [selection]",
    "hmfss": "is hierarchical selection of features and subjects, then a linear SVM [selection]",
    "lasso": "is selection by the lasso, then a linear SVM",
    "laplacian": "is selection by Laplacian score, then a linear SVM",
    "svm": "is a linear support vector machine (SVM)",
    "logistic": "is ridge logistic regression",
    "cox": "is ridge Cox regression",
    "ridge": "is ridge regression",
    "forest": "is a forest of randomised trees",
    "boosting": "is gradient-boosted trees",
    "tree": "is a decision tree",
    "bayes": "is naive Bayes",
    "mlp": "is a small neural network",
    "knn": "is nearest neighbours",
    "visits": "is a control that sees only the number and timing of the visits",
    "missing": "is a control that sees only how much is missing",
    "demographics": "is a control that sees only the demographics",
    "carry-forward": "is a control that repeats the last value",
}
# By their marks in PARTS: the citation, and the reference.
PAPERS = {
    "[selection]": (
        "(adapted from An et al., 2016)",
        "An L, Adeli E, Liu M, Zhang J, Shen D (2016). Semi-supervised hierarchical multimodal feature and sample "
        "selection for Alzheimer's disease diagnosis. MICCAI 2016, LNCS 9901, 79-87. doi:10.1007/978-3-319-46723-8_10",
    ),
    "[enrichment]": (
        "(adapted from Anonymous, under review)",
        "Anonymous (under review). Longitudinal enrichment of imaging biomarker representations for improved "
        "Alzheimer's disease diagnosis.",
    ),
}


def methods(tasks: list[TaskResults]) -> Section:
    """A sentence that holds for every task is said once. The others follow, task by task."""
    topics = [
        [[text for text in topic(found) if text] for found in tasks]
        for topic in (_design, _models, _preparation, _statistics)
    ]
    shared = [[text for text in topic[0] if all(text in own for own in topic)] for topic in topics]
    paragraphs, particulars = [], []
    for k, found in enumerate(tasks):
        own = [text for topic, said in zip(topics, shared, strict=True) for text in topic[k] if text not in said]
        kind, task = KINDS[found.task.kind], found.task
        paragraphs.append(f"Task: {kind.title(task)} ({task.sizes}). {kind.definition(found)}")
        particulars += [paragraph(f"For {kind.title(task)} only:", *own)] if own else []
    paragraphs += [*(paragraph(*sentences) for sentences in shared), *particulars]
    for mark, (citation, reference) in PAPERS.items():
        if any(mark in text for text in paragraphs):
            paragraphs = [*(text.replace(mark, citation) for text in paragraphs), reference]
    return Section("Methods", [text for text in paragraphs if text])


def _design(found: TaskResults) -> list[str | None]:
    plan = found.results.plan
    return [
        f"The study ran in longmark {__version__}, with seed {plan.options.seed}.",
        plan.splitter.describe(found.task),
        "Every step, preprocessing included, was learned from the training subjects alone.",
        *_outsiders(found),
    ]


def _outsiders(found: TaskResults) -> list[str | None]:
    if not any(result.unlabelled for result in found.folds.values()):
        return []
    unlabelled = [name for name in found.ranked if found.methods[name].model.semi_supervised]
    staged = [name for name in found.ranked if any("severity" in member for member in _members(found, name))]
    return [
        f"Subjects outside the task were unlabelled training data for {_named(unlabelled)}." if unlabelled else None,
        f"{_named(staged)} also learned from the diagnoses of training subjects outside the task." if staged else None,
    ]


def _models(found: TaskResults) -> list[str | None]:
    ran = [found.methods[name] for name in found.ranked]
    parts = {part for method in ran if method.estimator is None for part in (method.source, method.model_name)}
    parts |= {method.source for method in ran}
    tuned = [
        method.name
        for method in ran
        if not method.model.combine
        and set(found.fits(method.name)[0].settings) - {*method.source_settings, *method.model_settings}
    ]
    refitted = [m.name for m in ran if any(fit.has_first_visit_fit for fit in found.fits(m.name))]
    inner = found.results.plan.options.inner_folds or found.task.inner_folds
    members = _members(found, "auto") if "auto" in found.methods else []
    return [
        f"The methods were {listed(quoted(found.ranked), 20)}." if len(ran) > 1 else f"The method was `{found.best}`.",
        "A name gives what is seen of each subject, then the model." if any(m.model_name for m in ran) else None,
        *(f"`{part}` {meaning}." for part, meaning in PARTS.items() if part in parts),
        *(
            f"{m.name} is the scikit-learn estimator {type(m.estimator).__name__}."
            for m in ran
            if m.estimator is not None
        ),
        f"The members that `auto` kept in any fold were: {listed(members, 40)}." if members else None,
        "`modality=` names the modalities that a method used, or with ! left out."
        if any(m.modality for m in ran)
        else None,
        f"An inner loop of up to {inner} folds tuned {_named(tuned)} by {found.task.tuned_by}." if tuned else None,
        f"Where few training subjects were seen only once, {_named(refitted)} scored such subjects by a second fit to "
        "everyone's first visit."
        if refitted
        else None,
        KINDS[found.task.kind].procedure(found),
    ]


def _preparation(found: TaskResults) -> list[str | None]:
    by_fold = [[block for block in _blocks(result) if block.is_measured] for result in found.folds.values()]
    blocks, modalities = [block for own in by_fold for block in own], found.task.cohort.modalities.values()

    def done(step: str, *wording: str) -> str | None:
        """A sentence if any modality had this step. Their names stand between the parts of its wording."""
        names = [[block.modality for block in own if getattr(block, step)] for own in by_fold]
        folds = sum(map(bool, names))
        some = f", in {folds} of {len(by_fold)} training sets" if folds < len(by_fold) else ""
        return f"{listed(_distinct(names)).join(wording)}{some}." if folds else None

    dropped = listed(_distinct(block.dropped for block in blocks), 20)
    covariates = listed(_distinct(modality.covariates.columns for modality in modalities), 20)
    whose = " or the training ".join(sorted({block.head_size_from for block in blocks} - {""}, reverse=True))
    sites = "sites" if found.results.harmonised(found.position) else "training sites (but not the tested ones)"
    has_gaps = any(
        np.isnan(modality.visits.values).any() or not modality.visits.counts.all() for modality in modalities
    )
    imputed = "A missing value was estimated from the subject's other visits, or else by the training mean."
    return [
        done(
            "head_size_from",
            "Head size was regressed out of the volumes of ",
            f", with slopes from the training {whose}",
        ),
        done("covariates", "The features of ", f" were adjusted for {covariates} by linear regression"),
        done("sites", "For ", f", the {sites} were harmonised with ComBat"),
        done("dropped", f"For want of variation, {dropped} went unused"),
        "Features were standardised." if blocks else None,
        imputed if has_gaps else None,
        _variants(found),
    ]


def _variants(found: TaskResults) -> str | None:
    folds, options, genotypes = found.folds.values(), found.results.plan.options, found.task.cohort.genotypes
    kept = [block.features for result in folds for block in _blocks(result) if block.modality == SNP]
    if not kept or not genotypes:
        return None
    return paragraph(
        f"Of {counted(len(genotypes.variants), 'variant')}, a median of "
        f"{np.median([result.variants_passed or 0 for result in folds]):,.0f} had a call rate of at least "
        f"{options.min_call_rate:g}, a minor allele frequency of at least {options.min_allele_frequency:g} and a "
        f"Hardy-Weinberg p-value of at least {options.min_hardy_weinberg:g}.",
        f"{counted(options.ancestry, 'ancestry component')} were regressed out of them." if options.ancestry else None,
        f"A lasso screen, repeated within each inner fold, kept a median of {np.median(kept):,.0f}.",
    )


def _statistics(found: TaskResults) -> list[str | None]:
    runs = found.results.plan.permutations
    floored = [metric.label for metric in found.task.metrics.values() if metric.is_share]
    return [
        f"For {listed(floored, 12)}, a 95% interval was never narrower than the sampling error of a share of that "
        "many subjects (Agresti and Coull, 1998).",
        f"Added value compared `{next(name for name, one in found.methods.items() if one.contends)}` with and without "
        "each modality, on the same folds."
        if len(found.table("added_value"))
        else None,
        "P-values are two-sided, were adjusted by Holm's method within each task, metric and question, and count as "
        "significant below 0.05; intervals were not adjusted.",
        f"A one-sided permutation test reran the first repeat on shuffled outcomes, in {counted(runs, 'run')}."
        if runs
        else None,
        "A feature's importance is its share of how far the features move the training subjects' scores, averaged over "
        "the folds. Its association with the outcome was tested in the test folds by a score test, with Benjamini and "
        "Hochberg's false discovery rate within each modality."
        if found.contenders
        else None,
    ]


def _blocks(result: FoldResult) -> list[BlockRecord]:
    return [block for fit in result.methods for block in fit.blocks]


def _members(found: TaskResults, method: str) -> list[str]:
    return _distinct(fit.settings["members"].split("|") for fit in found.fits(method) if "members" in fit.settings)


def _named(methods: list[str]) -> str:
    return listed(quoted(methods), 12)


def _distinct(groups: Iterable[Iterable[Any]]) -> list[Any]:
    return list(dict.fromkeys(item for group in groups for item in group))
