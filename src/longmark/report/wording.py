"""Methods in plain words, and the methods paragraph."""

from longmark import __version__
from longmark.cohort import Cohort
from longmark.report.canvas import FEW_CLASSES, shortened
from longmark.study.methods import Method
from longmark.study.reporting.verdict import listed
from longmark.study.results import Results
from longmark.study.tasks import WINDOW, Task

SOURCES = {
    "auto": "a blend of ridge logistic regression, bagged ss-HMFSS, extra trees and boosted trees",
    "visits": "a control that sees only the number and timing of a subject's scans",
    "demographics": "a control that sees only age, sex and APOE, as far as they are known",
    "baseline": "the first scan",
    "last": "the last scan",
    "mean": "the mean of the scans",
    "mean-slope": "the mean of the scans and their yearly change",
    "enriched": "the first scan, projected onto directions learned from the subject's follow-up scans",
    "coordinates": "the first scan's coordinates along directions learned from the subject's follow-up scans",
}
MODELS = {
    "ss-hmfss": "semi-supervised hierarchical selection of features and subjects, then a linear SVM",
    "hmfss": "hierarchical selection of features and subjects, then a linear SVM",
    "lasso": "selection by the lasso, then a linear SVM",
    "laplacian": "selection by Laplacian score, then a linear SVM",
    "svm": "a linear support vector machine",
    "logistic": "ridge logistic regression",
    "tree": "a decision tree",
    "bayes": "naive Bayes",
    "mlp": "a small neural network",
    "knn": "nearest neighbours",
}
MODALITIES = {"mri": "without genotypes", "snp": "genotypes alone"}


def glossary(results: Results) -> dict[str, str]:
    """The meaning of each part of the names of the methods that ran."""
    methods: list[Method] = [method for methods in results.plan.methods for method in methods]
    used = {part for method in methods for part in (method.source, method.model_name)}
    modalities = {f"modality={m.modality}": MODALITIES[m.modality] for m in methods if m.modality in MODALITIES}
    return {name: meaning for name, meaning in (SOURCES | MODELS).items() if name in used} | modalities


def described(method: Method, cohort: Cohort) -> str:
    """One sentence on what a method is, and what it saw of this cohort."""
    if method.is_control:
        return f"`{method.name}` is {SOURCES[method.source]}."
    model = MODELS.get(method.model_name) or SOURCES[method.source]
    measures = SOURCES[method.source] if method.model_name else "measures"
    seen = ["genotypes"] * (cohort.genotypes is not None and method.modality != "mri")
    seen += [measures] * bool(len(cohort.features) and method.modality != "snp")
    return f"`{method.name}` is {model}, using {listed(seen)}{' alone' * (method.modality != 'both')}."


def task_title(task: Task) -> str:
    if len(task.classes) == 2:
        return " against ".join(task.classes)
    return listed(list(task.classes)) if len(task.classes) <= FEW_CLASSES else f"{len(task.classes)} classes"


def class_sizes(task: Task) -> str:
    if len(task.classes) > FEW_CLASSES:
        return f"{task.counts.min():,} to {task.counts.max():,} subjects a class"
    return " · ".join(
        f"{shortened(name, 40)}: {count:,}" for name, count in zip(task.classes, task.counts, strict=True)
    )


def task_definition(task: Task, results: Results) -> str:
    options, month = results.plan.options, f"month {task.landmark:g}" if task.landmark else "baseline"
    if task.progression:
        strict = ", or later" * options.strict_stable
        return (
            f"pMCI is MCI at {month} with dementia within {options.horizon:g} months; sMCI is MCI at {month}, "
            f"seen to the end of that time, with no dementia by then{strict}. No scan after {month} was used, and "
            f"visits within {WINDOW:g} months of either time counted."
        )
    if task.landmark is not None:
        return f"The class is the label at {month}, give or take {WINDOW:g} months, and no later scan was used."
    if task.sample.cohort.diagnoses["month"].isna().all() or task.sample.cohort.visits.counts.max() <= 1:
        return "Each subject has one label."
    return "The class is the label at each subject's last labelled scan, and no later scan was used."


def methods_paragraphs(results: Results) -> list[str]:
    """What was done, from the options that were used."""
    return [" ".join(filter(None, part(results))) for part in (_design, _preparation, _statistics)]


def _design(results: Results) -> list[str]:
    plan, cohort = results.plan, results.plan.tasks[0].sample.cohort
    repeats = len(plan.assignments[0])
    return [
        f"Methods were compared with longmark {__version__} by stratified {plan.n_folds}-fold cross-validation over "
        f"subjects{f', repeated {repeats} times' * (repeats > 1)} (seed {plan.options.seed}).",
        "Members of a family always shared a fold." * ("group" in cohort.subjects),
        f"An inner loop of up to {plan.options.inner_folds} folds tuned each method by AUC and calibrated its "
        "probabilities by Platt scaling. The predicted class was the one whose probability rose most above its share "
        "of the training subjects.",
        *(
            f"{task_title(task)}, in {len(task.labelled):,} subjects. {task_definition(task, results)}"
            for task in plan.tasks
        ),
        "Subjects outside a task served as unlabelled training data; test subjects never did."
        * any(len(task.unlabelled) for task in plan.tasks),
    ]


def _preparation(results: Results) -> list[str]:
    options, cohort = results.plan.options, results.plan.tasks[0].sample.cohort
    sentences = ["Every step was learned from the training subjects alone."]
    if any(task.sample.scans.counts.max() > 1 for task in results.plan.tasks):
        sentences.append(
            "Where the classes' visit schedules differed, everyone was cut to a common schedule."
            if options.match_visits
            else "Visit schedules were not matched between the classes."
        )
    if len(cohort.features):
        sized = "head_size" in cohort.scans and (cohort.features["kind"] == "volume").any()
        sentences += [
            "Head size, where known for enough subjects, was regressed out of volumes, with slopes from the controls "
            "if there were enough of them." * bool(sized and options.adjust_head_size),
            f"The features were adjusted for {listed(list(map(str, cohort.covariates)))} by linear regression."
            * bool(len(cohort.covariates.columns)),
            "Sites were harmonised with ComBat." * ("site" in cohort.scans),
            "Features were standardised, and a missing value was replaced by the "
            "subject's own mean or else the training mean.",
        ]
    if cohort.genotypes is not None:
        sentences += [
            f"Of {len(cohort.genotypes.variants):,} variants, those were kept with a call rate of at least "
            f"{options.min_call_rate:g}, a minor allele frequency of at least {options.min_allele_frequency:g} and a "
            f"Hardy-Weinberg p-value of at least {options.min_hardy_weinberg:g} in the last class of the task.",
            f"Ancestry components ({options.ancestry}) were regressed out of them." * bool(options.ancestry),
            f"A lasso screen, repeated within each inner fold, kept at most {options.max_snps}.",
        ]
    return sentences


def _statistics(results: Results) -> list[str]:
    plan = results.plan
    return [
        "Scores are means over the test folds.",
        "With more than two classes, AUC, sensitivity and specificity are means of each class against the rest."
        * any(len(task.classes) > 2 for task in plan.tasks),
        "Intervals (95%) and two-sided paired t-tests use the variance of Nadeau and Bengio (2003), which allows for "
        "overlapping training sets. P-values were adjusted by Holm's method within each task, metric and question, "
        "and count as significant below 0.05; intervals were not adjusted.",
        f"The permutation test reran the first repeat on shuffled labels (runs: {plan.permutations:,})."
        * bool(plan.permutations),
        "A feature's importance is its share of how far the features move the training subjects' scores, averaged "
        "over the folds.",
    ]
