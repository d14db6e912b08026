"""`longmark fit`, `longmark predict` and `longmark enrich`."""

from pathlib import Path
from typing import Any

import pandas as pd

from longmark.commands.common import announced, cohort_of, log, warn_of_idle_options
from longmark.errors import InputError
from longmark.files import PathLike, protect_inputs, write_table
from longmark.options.configuration import configure, names_of, refuse_unused
from longmark.options.reading import ReadOptions
from longmark.options.study import GENOTYPE_OPTIONS, StudyOptions, TrainingOptions
from longmark.readers import read_for_model
from longmark.study.enriching import enriched_table
from longmark.study.methods import parse_method
from longmark.study.saved import TrainedModel, load_model, train
from longmark.study.scoring import score, validate
from longmark.study.tasks import make_task

EXPLANATIONS = "explanations.csv"


def fit(
    data: Any = None,
    out: PathLike | None = None,
    *,
    genotypes: Any = None,
    method: str = "auto",
    config: PathLike | None = None,
    **options: Any,
) -> TrainedModel:
    """Train one method on all the subjects, and store it in the file `out` if that is given.

    The other arguments are those of `evaluate`.
    """
    chosen = parse_method(method)
    if "methods" in options:
        raise InputError("fit trains one method: name it with method, not methods.")
    refuse_unused("fit", options, names_of(StudyOptions))
    configuration = configure(config, data=data, genotypes=genotypes, **options)
    _require_one_task(configuration.training, "A model")
    cohort = cohort_of(configuration)
    protect_inputs([out] if out else [], [*cohort.sources, *([config] if config else [])])
    task = make_task(cohort, configuration.training.task, configuration.training)
    log.info(str(task))
    warn_of_idle_options(configuration.training, [task])
    model = train(task, chosen, configuration.training)
    for sentence in model.preparation.gaps.describe(model.features) if model.preparation else ():
        log.warning(sentence)
    if model.preparation and model.preparation.schedule.by != "all":
        log.warning(f"The classes' visit schedules differ, so the model uses {model.preparation.schedule}.")
    if cohort.genotypes and model.variants is None and not chosen.is_control and chosen.modality != "mri":
        log.warning("The model uses no variant: none passed quality control, or who has genotypes follows the class.")
    if out:
        model.save(out)
    return model


def _require_one_task(options: TrainingOptions, product: str) -> None:
    if "," in (options.task or ""):
        raise InputError(f"{product} serves one task. Choose one of {options.task} with --task.")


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
    """Score new subjects: `subject`, `predicted`, `p_<class>`, and `flags` for those who deserve less trust.

    Parameters
    ----------
    model
        From `fit` or `load_model`, or a model's file.
    data, genotypes
        As for `read_cohort`. Where subjects have labels, the result's `attrs["validation"]` maps each metric to its
        `value`, `low`, `high` and `subjects`.
    out
        File for the predictions. Any validation goes beside it, ending in `.validation.csv`.
    explain
        Folder for what moved each prediction, as a table and pictures.
    same_strand
        Vouch that the genotypes are on the training strand, so that A/T and C/G variants can be used.
    **options
        How to read the data, where that differs from the training data.
    """
    refuse_unused("predict", options, names_of(TrainingOptions, StudyOptions))
    if options.get("features") or options.get("variants"):
        log.warning("--features and --variants have no effect: the model names its own.")
    trained = model if isinstance(model, TrainedModel) else load_model(model)
    reading = configure(None, data=data, **options).reading
    cohort = read_for_model(
        data, genotypes, reading, ReadOptions(**trained.reading), trained.features, trained.variants
    )
    outputs = [Path(out), Path(out).expanduser().with_suffix(".validation.csv")] if out else []
    inputs = [*cohort.sources, *([] if isinstance(model, TrainedModel) else [model])]
    protect_inputs([*outputs, *([Path(explain, EXPLANATIONS)] if explain else [])], inputs)

    predictions, explanations = score(trained, announced(cohort), same_strand=same_strand, explain=bool(explain))
    if flagged := int((predictions["flags"] != "").sum()):
        log.warning(f"{flagged:,} of {len(predictions):,} subjects are flagged; the flags column says why.")
    validation = validate(trained, cohort, predictions)
    if out:
        _make_way(outputs[1], needed=validation is not None)
        write_table(predictions, out)
    if explain:
        from longmark.report.explanations import draw_explanations

        write_table(explanations, Path(explain, EXPLANATIONS))
        draw_explanations(predictions, explanations, repr(trained), Path(explain).expanduser())
    if validation is not None:
        predictions.attrs["validation"] = validation.set_index("metric").to_dict("index")
        if out:
            write_table(validation, outputs[1])
    return predictions


def _make_way(validation: Path, needed: bool) -> None:
    """An earlier validation would describe other predictions. Any other file of that name is the user's."""
    if not validation.exists():
        return
    with validation.open("rb") as file:
        is_ours = file.readline(100).startswith(b"metric,value,low,high")
    if is_ours:
        validation.unlink()
    elif needed:
        raise InputError(f"{validation} is not from longmark, and would be overwritten. Choose another --out.")


def enrich(
    data: Any = None,
    out: PathLike | None = None,
    *,
    p: float = 0.5,
    n_components: int = 3,
    output: str = "reconstruction",
    config: PathLike | None = None,
    **options: Any,
) -> pd.DataFrame:
    """One row a subject, enriched as by `LongitudinalEnricher`, after imputation and any adjustment.

    With labels, everyone is first cut to a visit schedule that the classes share. The other arguments are those of
    `evaluate`.
    """
    refuse_unused("enrich", options, ["genotypes", *GENOTYPE_OPTIONS, "inner_folds", *names_of(StudyOptions)])
    configuration = configure(config, data=data, **options)
    _require_one_task(configuration.training, "An enriched table")
    cohort = cohort_of(configuration)
    protect_inputs([out] if out else [], [*cohort.sources, *([config] if config else [])])
    table = enriched_table(cohort, output, {"p": p, "n_components": n_components}, configuration.training)
    if out:
        write_table(table, out)
    return table
