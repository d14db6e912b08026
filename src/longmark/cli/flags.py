"""The option records as command-line flags."""

from dataclasses import fields, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

from cyclopts import Group, Parameter

from longmark.options.reading import ReadOptions
from longmark.options.study import StudyOptions, TrainingOptions


def _as_flags(options: type, title: str, position: int) -> Any:
    """A copy in which every field defaults to None, so that only the flags that were typed override --config."""
    kinds = get_type_hints(options)
    columns = [
        (f.name, Annotated[f.metadata.get("typed_as", kinds[f.name]) | None, _negation(f.default)], None)
        for f in fields(options)
    ]
    flags = make_dataclass(options.__name__, columns, kw_only=True)
    flags.__doc__, flags.__module__ = options.__doc__, __name__
    return Annotated[flags | None, Parameter(name="*", group=Group(title, sort_key=position))]


def _negation(default: object) -> Parameter:
    return Parameter(negative_bool="no-" if default is True else ())


if TYPE_CHECKING:
    Study = StudyOptions | None
    Training = TrainingOptions | None
    Reading = ReadOptions | None
else:
    Study = _as_flags(StudyOptions, "Comparison", 1)
    Training = _as_flags(TrainingOptions, "Task and training", 2)
    Reading = _as_flags(ReadOptions, "Reading the data", 3)

Data = Annotated[Path, Parameter(help="Tables or folders.")]
Genotypes = Annotated[
    list[Path] | None, Parameter(help="PLINK, pgen or VCF file, or a table of allele pairs. Repeat for several.")
]
Config = Annotated[Path | None, Parameter(help="A study.toml with data and options. Flags override it.")]
Jobs = Annotated[int | None, Parameter(help="Cores to use. Default: all.")]


def typed(*groups: object) -> dict[str, Any]:
    """The flags that the user gave."""
    return {name: value for group in groups if group for name, value in vars(group).items() if value is not None}
