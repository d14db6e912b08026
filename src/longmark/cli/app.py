"""The commands. Each is a thin call of the public function of the same name, which loads only when it runs."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

import longmark
from longmark.cli.flags import Config, Data, Genotypes, Jobs, Reading, Study, Training, typed
from longmark.cli.screen import progress_bar, say, show_summary, show_validation
from longmark.text import counted

app = App(
    name="longmark",
    help="Compare models of diagnosis and progression on longitudinal brain measures. For research only.",
    version=longmark.__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative_iterable=(), negative_bool=()),
    suppress_keyboard_interrupt=False,
)


@app.command(sort_key=0)
def demo(*, out: Path = Path("longmark-demo"), jobs: Jobs = None) -> None:
    """Simulate a cohort, run a study on it, and say where the report is.

    Parameters
    ----------
    out
        Folder for the simulated data and the results.
    """
    with progress_bar("folds") as progress:
        results = longmark.demo(out, jobs=jobs, progress=progress)
    show_summary(results)
    say(f"\nThe data is simulated. Report: {out / 'report.html'}")


@app.command(sort_key=1)
def inspect(
    *data: Data,
    out: Path | None = None,
    genotypes: Genotypes = None,
    config: Config = None,
    training: Training = None,
    reading: Reading = None,
) -> None:
    """Say what was read, and what was left out and why.

    Parameters
    ----------
    out
        File for the tidy table.
    """
    say(longmark.inspect(data or None, out, genotypes=genotypes, config=config, **typed(training, reading)))


@app.command(sort_key=2)
def evaluate(
    *data: Data,
    out: Path,
    genotypes: Genotypes = None,
    test: list[Path] | None = None,
    test_genotypes: list[Path] | None = None,
    config: Config = None,
    jobs: Jobs = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    study: Study = None,
    training: Training = None,
    reading: Reading = None,
) -> None:
    """Compare methods by nested cross-validation, and write a report.

    Parameters
    ----------
    out
        Folder for the results. An interrupted study resumes when the command is run again.
    test
        Table or folder of another cohort, to score in place of folds. Repeat for several.
    test_genotypes
        Its genotypes.
    scheduler
        Address of a Dask scheduler whose workers run the folds.
    overwrite
        Replace another study's results in the folder.
    """
    with progress_bar("folds") as progress:
        results = longmark.evaluate(
            data or None,
            out,
            genotypes=genotypes,
            test=test,
            test_genotypes=test_genotypes,
            config=config,
            jobs=jobs,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
            **typed(study, training, reading),
        )
    show_summary(results)
    say(f"\nReport: {out / 'report.html'}")


@app.command(sort_key=3)
def fit(
    *data: Data,
    out: Path,
    method: str = "auto",
    genotypes: Genotypes = None,
    config: Config = None,
    jobs: Jobs = None,
    training: Training = None,
    reading: Reading = None,
) -> None:
    """Train one method on everyone, and store the model.

    Parameters
    ----------
    out
        File for the model.
    method
        auto, or REPRESENTATION+MODEL as in baseline+ss-hmfss.
    """
    with progress_bar("training"):
        model = longmark.fit(
            data or None, out, genotypes=genotypes, method=method, config=config, jobs=jobs, **typed(training, reading)
        )
    say(f"{out}: {model}")


@app.command(sort_key=4)
def predict(
    model: Path,
    /,
    *data: Data,
    out: Path,
    genotypes: Genotypes = None,
    explain: Path | None = None,
    horizon: str | None = None,
    landmark: float | None = None,
    threshold: float | None = None,
    same_strand: bool = False,
    reading: Reading = None,
) -> None:
    """Score new subjects with a model, and validate it on those who have labels.

    Parameters
    ----------
    model
        A file from longmark fit.
    out
        File for the predictions, one row a subject, or a subject and horizon.
    explain
        Folder for a table and pictures of what moved each prediction.
    horizon
        Months ahead for risks and forecasts, comma-separated. Default: those of training.
    landmark
        Month to predict from; no later value is used. Default: the model's, or each subject's latest visit.
    threshold
        Probability at which the positive class of two is called. Default: the model's.
    same_strand
        Vouch that the genotypes are on the training strand, so that A/T and C/G variants can be used.
    """
    with progress_bar("scoring"):
        predictions = longmark.predict(
            model,
            data,
            out,
            genotypes=genotypes,
            explain=explain,
            horizon=horizon,
            landmark=landmark,
            threshold=threshold,
            same_strand=same_strand,
            **typed(reading),
        )
    say(f"{out}: {counted(predictions['subject'].nunique(), 'subject')}")
    if "validation" in predictions.attrs:
        show_validation(predictions.attrs["validation"])


@app.command(sort_key=5)
def enrich(
    *data: Data,
    out: Path,
    p: float = 0.5,
    n_components: int = 3,
    output: Literal["reconstruction", "coordinates"] = "reconstruction",
    config: Config = None,
    training: Training = None,
    reading: Reading = None,
) -> None:
    """Write one enriched row a subject, for use in other tools.

    Parameters
    ----------
    out
        File for the table.
    p
        Order of the distances, above 0 and at most 2. Smaller gives outlying scans less say.
    n_components
        Dimensions of each subject's projection.
    output
        One column a feature, or one a component.
    """
    table = longmark.enrich(
        data or None, out, p=p, n_components=n_components, output=output, config=config, **typed(training, reading)
    )
    say(f"{out}: {len(table):,} subjects")


@app.command(sort_key=6)
def simulate(*, out: Path, subjects: int = 702, snps: int = 2098, seed: int = 0) -> None:
    """Write a simulated cohort and the truth planted in it.

    Parameters
    ----------
    out
        Folder for visits.csv, csf.csv, cognition.csv, deaths.csv, genotypes.bed and truth.csv.
    subjects
        Number of subjects.
    snps
        Number of SNPs.
    seed
        Draws other subjects and sites from the same population.
    """
    with progress_bar("simulating"):
        longmark.simulate(out, subjects=subjects, snps=snps, seed=seed)
    say(f"{out}: {subjects:,} simulated subjects")


@app.command(sort_key=7)
def extract(
    *images: Path,
    atlas: Path,
    out: Path,
    names: Path | None = None,
    manifest: Path | None = None,
    measure: Literal["mean", "volume"] = "mean",
    t1: Annotated[bool, Parameter(name="--t1")] = False,
    jobs: Jobs = None,
) -> None:
    """Measure regional grey matter, one row a scan.

    Parameters
    ----------
    images
        Modulated grey-matter maps in the atlas's space, or folders of them.
    atlas
        Image of region labels.
    out
        File for the table.
    names
        File of region names. Default: one beside the atlas.
    manifest
        Table with image, subject, and optionally session, month and label.
    measure
        Mean modulated grey matter, or its volume.
    t1
        The images are raw T1 scans. Needs the t1 extra.
    """
    with progress_bar("scans") as progress:
        table = longmark.extract(
            images, atlas, out, names=names, manifest=manifest, measure=measure, t1=t1, jobs=jobs, progress=progress
        )
    say(f"{out}: {len(table):,} scans")
