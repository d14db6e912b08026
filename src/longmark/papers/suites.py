"""Which tasks and methods a study runs: the user's, the defaults, or those of a paper."""

from __future__ import annotations

from dataclasses import dataclass, replace

from longmark.cohort import Cohort
from longmark.errors import InputError
from longmark.options.study import StudyOptions, TrainingOptions
from longmark.study.folds import Plan
from longmark.study.methods import Method, distinct, parse_method, parse_methods
from longmark.study.splits import outer_folds
from longmark.study.tasks import Task, make_task

ORDERS = (0.25, 0.5, 1, 1.5, 2)
CLASSIFIERS = ("tree", "bayes", "mlp", "svm", "knn")
ENRICHMENT_SOURCES = (
    "baseline",
    "mean",
    "mean-slope",
    *(f"{output}(p={p})" for output in ("enriched", "coordinates") for p in ORDERS),
)
# The rows of the second paper's table, and the depths of its curve.
SELECTION_ROWS = {
    "MRI only": "baseline(modality=mri)+svm",
    "SNP only": "baseline(modality=snp)+svm",
    "Both, no selection": "baseline+svm",
    "Laplacian score": "baseline+laplacian",
    "Lasso": "baseline+lasso",
    "HMFSS": "baseline+hmfss",
    "ss-HMFSS": "baseline+ss-hmfss",
    "ss-HMFSS, every subject kept": "baseline+ss-hmfss(discard=0)",
}
SELECTION_DEPTHS = {depth: f"baseline+ss-hmfss(n_levels={depth})" for depth in range(1, 6)}
MAX_FOLDS = 100_000


@dataclass(frozen=True)
class Suite:
    tasks: tuple[str, ...]
    methods: tuple[str, ...]


SUITES = {
    "enrichment": Suite(
        ("AD:MCI:CN",), tuple(f"{source}+{model}" for source in ENRICHMENT_SOURCES for model in CLASSIFIERS)
    ),
    "selection": Suite(("AD:CN", "MCI:CN", "pMCI:sMCI"), (*SELECTION_ROWS.values(), *SELECTION_DEPTHS.values())),
}


def make_plan(cohort: Cohort, training: TrainingOptions, study: StudyOptions) -> tuple[Plan, list[str]]:
    """The plan, and a sentence for each thing that it skips."""
    skipped: list[str] = []
    folds, repeats = study.folds or (10 if study.suite else 5), study.repeats or (1 if study.suite else 3)
    if folds * (repeats + study.permutations) > MAX_FOLDS:
        raise InputError(f"A study may run at most {MAX_FOLDS:,} folds. Lower --folds, --repeats or --permutations.")
    if study.suite == "enrichment" and cohort.genotypes is not None and len(cohort.features):
        cohort = replace(cohort, genotypes=None)
        skipped.append("Skipped the genotypes: the enrichment suite uses scans alone.")
    tasks = _tasks(cohort, training, study.suite, folds, skipped)
    assignments = [outer_folds(task, folds, repeats, training.seed) for task in tasks]
    methods = [_methods(task, study, skipped) for task in tasks]
    return Plan(tasks, methods, assignments, folds, study.permutations, training), skipped


def _tasks(cohort: Cohort, options: TrainingOptions, suite: str | None, folds: int, skipped: list[str]) -> list[Task]:
    if options.task:
        named = [make_task(cohort, name, options) for name in options.task.split(",") if name.strip()]
        if named:
            return list({task.name: task for task in named}.values())
    tasks = []
    for name in SUITES[suite].tasks if suite else ():
        try:
            task = make_task(cohort, name, options)
            task.check_size(max(folds, 4), f"for {folds} folds")
            tasks.append(task)
        except InputError as error:
            skipped.append(f"Skipped {name}. {error}")
    return tasks or [make_task(cohort, None, options)]


def _methods(task: Task, study: StudyOptions, skipped: list[str]) -> list[Method]:
    has_follow_ups = Method("visits").lacks(task) is None
    methods = [] if study.methods is None else parse_methods(study.methods)
    for method in methods:
        method.check_data(task)
    if study.suite:
        wanting: dict[str, list[str]] = {}
        for method in map(parse_method, SUITES[study.suite].methods):
            lack = method.lacks(task) if has_follow_ups or method.source == "baseline" else "follow-up scans"
            if lack:
                wanting.setdefault(lack, []).append(method.name.split("+")[0])
            else:
                methods.append(method)
        for lack, names in wanting.items():
            skipped.append(f"Skipped {', '.join(dict.fromkeys(names))} for {task.name}, for want of {lack}.")
    elif not methods:
        methods = _defaults(task, has_follow_ups)
    # Enrichment has yet to beat the plain mean of the scans, so that comparison is always shown.
    means = [method.on("mean") for method in methods if method.source == "enriched" and has_follow_ups]
    controls = [control for control in (Method("visits"), Method("demographics")) if not control.lacks(task)]
    return distinct([*methods, *means, *controls])


def _defaults(task: Task, has_follow_ups: bool) -> list[Method]:
    one_modality = [parse_method(f"auto(modality={modality})") for modality in ("mri", "snp")]
    names = ["auto", "enriched+svm"] if has_follow_ups else ["auto"]
    names += ["baseline+ss-hmfss", "baseline+svm"]
    if not any(method.lacks(task) for method in one_modality):
        names.append(one_modality[0].name)
    return [parse_method(name) for name in names]
