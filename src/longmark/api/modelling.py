"""`longmark fit` and `longmark predict`."""

from pathlib import Path
from typing import Any

import pandas as pd

from longmark.api.common import announce_tasks, announced, log, only_task, read_data
from longmark.cohort import Cohort
from longmark.deployment.external import validate
from longmark.deployment.predict import conformed, predict_cohort
from longmark.deployment.trained import TrainedModel, load_model, train
from longmark.errors import InputError
from longmark.files import PathLike, protect_inputs, write_table
from longmark.models.method_names import parse_method
from longmark.options.configuration import configure, refuse_unused
from longmark.options.keywords import names_of, with_options
from longmark.options.reading import ReadOptions
from longmark.options.settings import check_jobs
from longmark.options.study import PREDICTION_OPTIONS, StudyOptions, TrainingOptions
from longmark.outcomes import make_task, reading_needs
from longmark.readers import read_for_model
from longmark.solvers.compiling import on_compiling
from longmark.solvers.threads import limited_to
from longmark.text import counted
from longmark.validation.workers import Workers

EXPLANATIONS = "explanations.csv"


@with_options(TrainingOptions, ReadOptions)
def fit(
    data: Any = None,
    out: PathLike | None = None,
    *,
    genotypes: Any = None,
    method: str = "auto",
    config: PathLike | None = None,
    jobs: int | None = None,
    **options: Any,
) -> TrainedModel:
    """Train one method on all the subjects.

    Parameters
    ----------
    data, genotypes, config, jobs, **options
        As for `evaluate`.
    out : path, optional
        File for the model.
    method : str
        `auto`, or a representation and a model, as in `baseline+ss-hmfss`.

    Returns
    -------
    TrainedModel

    Examples
    --------
    >>> model = longmark.fit(longmark.simulate(subjects=200).visits, task="AD:CN")
    """
    check_jobs(jobs)
    if not isinstance(method, str):
        raise InputError("Your own estimator can be evaluated but not stored, since a model file holds no code.")
    chosen = parse_method(method)
    if "methods" in options:
        raise InputError("fit trains one method: name it with method, not methods.")
    refuse_unused("fit", options, names_of(StudyOptions))
    configuration = configure(config, data=data, genotypes=genotypes, **options)
    name = only_task(configuration.training, "A model")
    task = make_task(announced(read_data(configuration)), name, configuration.training)
    protect_inputs([out] if out else [], [*task.cohort.sources, *([config] if config else [])])
    announce_tasks([task], configuration.training)
    with limited_to(jobs), Workers(jobs) as workers, on_compiling(lambda: workers.start(1)):
        model = train(task, chosen, configuration.training)
    for note in model.notes:
        log.warning(note)
    if out:
        model.save(out)
    return model


@with_options(ReadOptions)
def predict(
    model: TrainedModel | PathLike,
    data: Any,
    out: PathLike | None = None,
    *,
    genotypes: Any = None,
    explain: PathLike | None = None,
    same_strand: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Score new subjects with a trained model.

    Parameters
    ----------
    model : TrainedModel or path
        From `fit` or `load_model`, or a model's file.
    data, genotypes
        As for `read_cohort`.
    out : path, optional
        File for the predictions. Any validation goes beside it, ending in `.validation.csv`.
    explain : path, optional
        Folder for what moved each prediction, as a table and pictures.
    same_strand : bool
        Vouch that the genotypes are on the training strand, so that A/T and C/G variants can be used.
    **options
        `horizon`, `landmark` and `threshold`, as for `evaluate`; and how to read the data, where that differs
        from training.

    Returns
    -------
    DataFrame
        `subject`, the task's columns, and `flags` for those who deserve less trust. Where the outcomes are known,
        `attrs["validation"]` maps each metric to its `value`, `low`, `high` and `subjects`. Subjects whom the model
        was trained on are left out of it, unless there are no others: `trained_on` then counts them.
    """
    refuse_unused("predict", options, set(names_of(TrainingOptions, StudyOptions)) - set(PREDICTION_OPTIONS))
    trained = model if isinstance(model, TrainedModel) else load_model(model)
    if isinstance(data, Cohort):
        raise InputError("predict reads new data as the model's training data was read. Give tables, not a Cohort.")
    configuration = configure(None, data=data, **_effective(options, trained))
    asked = configuration.training
    cohort = read_for_model(
        data,
        genotypes,
        configuration.reading,
        ReadOptions(**trained.reading),
        trained.modalities,
        trained.variants,
        scores=reading_needs(TrainingOptions(task=trained.task)).get("scores", ()),
        trained_gap=trained.visit_gap,
        one_clock=trained.one_clock,
    )
    validation_file = Path(out).expanduser().with_suffix(".validation.csv") if out else None
    explanations_file = Path(explain, EXPLANATIONS) if explain else None
    inputs = [*cohort.sources, *([] if isinstance(model, TrainedModel) else [model])]
    protect_inputs([path for path in (out, validation_file, explanations_file) if path], inputs)

    cohort = conformed(trained, announced(cohort), same_strand=same_strand)
    predictions, explanations = predict_cohort(trained, cohort, asked, explain=bool(explain))
    if flagged := predictions["subject"][predictions["flags"] != ""].nunique():
        log.warning(f"Flagged {flagged:,} of {counted(len(cohort), 'subject')}; the flags column says why.")
    overrides = {name: value for name in PREDICTION_OPTIONS if (value := getattr(asked, name)) is not None}
    validation = validate(trained, cohort, TrainingOptions(**trained.training | overrides))
    if out and validation_file:
        _make_way(validation_file, needed=validation is not None)
        write_table(predictions, out)
        if validation is not None:
            write_table(validation, validation_file)
    if explanations_file:
        from longmark.report.explanations import draw_explanations

        write_table(explanations, explanations_file)
        draw_explanations(trained, cohort, asked, predictions, explanations, explanations_file.parent.expanduser())
    if validation is not None:
        predictions.attrs["validation"] = validation.set_index("metric").to_dict("index")
    return predictions


def _effective(options: dict[str, Any], model: TrainedModel) -> dict[str, Any]:
    """The options of `predict` that this model can act on, after a warning for each of the others."""
    if options.get("features") or options.get("variants"):
        log.warning("--features and --variants have no effect: the model names its own.")
    idle = [name for name in PREDICTION_OPTIONS if name not in model.pipeline.link.prediction_options]
    for name in idle:
        if options.get(name) is not None:
            log.warning(f"--{name} has no effect on a model of {model.task}.")
    return {name: value for name, value in options.items() if name not in idle}


def _make_way(validation: Path, needed: bool) -> None:
    """Remove an earlier validation, which describes other predictions. Any other file of that name is the user's."""
    if not validation.exists():
        return
    with validation.open("rb") as file:
        is_ours = file.readline(100).startswith(b"metric,value,low,high")
    if is_ours:
        validation.unlink()
    elif needed:
        raise InputError(f"{validation} is not from longmark, and would be overwritten. Choose another --out.")
