"""The representation of `auto`."""

from __future__ import annotations

from dataclasses import dataclass

from longmark.study.steps.representations import MeanSlope


@dataclass(frozen=True)
class Summaries(MeanSlope):
    pass
