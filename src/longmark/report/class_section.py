"""What the report says and draws for a task of classes."""

from typing import cast

import pandas as pd

from longmark.outcomes import Cases
from longmark.outcomes.classes import class_summaries
from longmark.outcomes.classes.class_task import ClassTask
from longmark.outcomes.classes.labels import HORIZON
from longmark.outcomes.stages import WINDOW
from longmark.pipeline.fitted import Pipeline
from longmark.report import plots
from longmark.report.canvas import shortened
from longmark.report.pieces import Block, Picture, Remark, Table, labelled, number, paragraph, percent, quoted
from longmark.text import counted, listed
from longmark.validation.task_results import TaskResults

EFFECT = "log odds"
SCALE = "The AUC is the chance that a subject of a class is ranked above one outside it: 0.5 is a coin toss, 1 perfect."
ALLELE = "risk allele"
CALLS: tuple[str, ...] = (
    "sensitivity",
    "specificity",
    "ppv",
    "npv",
    "accuracy",
    "balanced_accuracy",
    "f1_weighted",
    "sensitivity_at_90",
)
ROC_METHODS = 3


def title(task: ClassTask) -> str:
    names = [shortened(name, 40) for name in task.classes]
    return " against ".join(names) if len(names) == 2 else listed(names)


def definition(found: TaskResults) -> str:
    task, options = cast(ClassTask, found.task), found.results.plan.options
    month = f"month {task.landmark:g}" if task.landmark else "baseline"
    if task.progression:
        later = " or later" if options.strict_stable else ""
        return (
            f"pMCI is MCI at {month} with dementia within {(options.horizon or [HORIZON])[0]:g} months; sMCI is MCI at "
            f"{month}, seen to the end of that time, with no dementia by then{later}. "
            f"No visit after {month} was used, and visits within {WINDOW:g} months of either time counted."
        )
    if task.cohort.diagnoses["month"].isna().all() or task.cohort.diagnoses["subject"].is_unique:
        return paragraph(
            "Each subject has one label.", None if task.landmark is None else f"No visit after {month} was used."
        )
    when = "each subject's last labelled visit" if task.landmark is None else f"{month}, give or take {WINDOW:g} months"
    changed = class_summaries.changed_class(task)
    return (
        f"The class is the diagnosis at {when}, and no later visit was used. It had changed since baseline for "
        f"{counted(changed, 'subject') if changed else 'nobody'}."
    )


def directions(task: ClassTask) -> tuple[str, str]:
    return f"lower in {shortened(task.classes[0], 20)}", f"higher in {shortened(task.classes[0], 20)}"


def procedure(found: TaskResults) -> str:
    parts = {part for method in found.methods.values() for part in (method.source, method.model_name)}
    weighted = [name for name in ("auto", "svm", "logistic", "forest", "boosting", "tree") if name in parts]
    many = len(found.task.strata_names) > 2
    return paragraph(
        "Probabilities were calibrated by Platt scaling on the inner folds' scores.",
        f"The classes were weighted equally in fitting {listed(quoted(weighted), 9)}." if weighted else None,
        _rule(found),
        "AUC, sensitivity, specificity, PPV and NPV are means of each class against the rest." if many else None,
    )


def blocks(found: TaskResults) -> list[Block]:
    """ROC curves, calibration and confusion."""
    best, classes = found.best, found.task.strata_names
    predictions = found.predictions(best)
    if len(classes) == 2:
        labels = labelled(found, ROC_METHODS)
        curves = {label: class_summaries.roc(found.predictions(name), classes[0]) for name, label in labels.items()}
        drawn, grey, pooled = "The leading methods and the controls", [labels[name] for name in found.controls], ""
    else:
        curves = {name: class_summaries.roc(predictions, name) for name in classes}
        drawn, grey, pooled = "Each class against the rest", [], ", pooled over the classes"
    frames = {label: curve.reset_index() for label, curve in curves.items()}
    roc = plots.lines(frames, "1 \N{MINUS SIGN} specificity", "Sensitivity", grey)
    plots.diagonal(roc.axes[0])
    curve = class_summaries.calibration_curve(predictions, classes)
    fitted = found.table("calibration").set_index("method").loc[best].dropna()
    figures = [f"{name.removeprefix('calibration_')} {number(value)}" for name, value in fitted.items()]
    caption = paragraph(
        f"Groups of like predictions{pooled}, with 95% intervals. Trustworthy probabilities lie on the diagonal.",
        f"For {shortened(classes[0], 40)}: {listed(figures)}. A slope under 1 means overconfidence."
        if figures and found.beats_chance(best)
        else None,
    )
    calibration = plots.agreement({best: curve}, "Predicted probability", "Observed share")
    return [
        Picture("roc", "ROC curves", f"{drawn}, averaged over the test folds.", roc),
        Picture("calibration", "Calibration", caption, calibration),
        _confusion(found)
        if found.beats_chance(best)
        else Remark(f"`{best}` was not shown to beat chance, so the classes that it called are not shown as findings."),
    ]


def outlook(predictions: pd.DataFrame) -> str:
    first = predictions.iloc[0]
    likeliest = first[first.index.str.startswith("p_")].astype(float).nlargest(3)
    chances = ", ".join(f"{shortened(name[2:], 14)} {percent(chance)}" for name, chance in likeliest.items())
    return f"Predicted: {shortened(first['predicted'], 24)}. Probabilities: {chances}"


def courses(pipeline: Pipeline, cases: Cases, predictions: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(columns=["subject"])


def _rule(found: TaskResults) -> str:
    if threshold := found.results.plan.options.threshold:
        return f"{found.task.strata_names[0]} was called at a probability of {threshold:g} or more."
    return "The class called was the one whose probability rose most above its share of the training subjects."


def _confusion(found: TaskResults) -> Table:
    counts = class_summaries.mean_confusion(found.predictions(found.best), found.task.strata_names)
    rows = [
        [name, *(f"{n:,} ({n / max(sum(own), 1):.0%})" for n in own), f"{sum(own):,}"]
        for name, *own in counts.itertuples()
    ]
    header = ["True class", *(f"Called {name}" for name in counts), "Subjects"]
    data = counts.add_prefix("called_").reset_index(names="label")
    return Table(
        "confusion", "Confusion", f"Subjects, averaged over the repeats. {_rule(found)}", header, rows, data=data
    )
