"""The files in which FreeSurfer and FastSurfer leave each run's measures, gathered into one sheet."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers.layouts.freesurfer_names import SIDED, current_name
from longmark.readers.sheets import Sheet, from_frame
from longmark.text import listed


def _sided_alternatives(side: str) -> list[tuple[str, ...]]:
    return [
        tuple(rf"{side}\.aparc{atlas}\.stats" for atlas in ("", r"\.DKTatlas\.mapped", r"\.DKTatlas", r"\.mapped")),
        (rf"hipposubfields\.{side}\..*stats", rf"{side}\.hipposubfields.*\.stats", rf"{side}\.hippoSfVolumes.*\.txt"),
        (rf"amygdalar-nuclei\.{side}\..*stats", rf"{side}\.amygNucVolumes.*\.txt"),
        (rf"thalamic-nuclei\.{side}\..*stats",),
    ]


SEGMENTATIONS = (r"aseg\.stats", r"aseg\+DKT\.stats", r"aseg\+DKT\.VINN\.stats", r"aseg\.VINN\.stats")
# Each group's files measure the same regions. A run's best one is read, and the best comes first.
ALTERNATIVES = (
    SEGMENTATIONS,
    *_sided_alternatives("lh"),
    *_sided_alternatives("rh"),
    (r"ThalamicNuclei.*volumes\.txt",),
    (r"brainstem\..*stats", r"brainstemSs(Volumes.*|Labels.*volumes)\.txt"),
)
KNOWN = re.compile("|".join(pattern for group in ALTERNATIVES for pattern in group))
NO_REGIONS = re.compile(r".*\.(curv|w-g\.pct)\.stats")
# Subfields come without a header.
HEADERS = {".stats": ["Index", "SegId", "NVoxels", "Volume_mm3", "StructName"], ".txt": ["StructName", "Volume_mm3"]}
CORTICAL_MEASURES = {"ThickAvg": "thickness", "GrayVol": "volume", "SurfArea": "area"}
CORTICAL_TOTALS = {"MeanThickness": "thickness", "WhiteSurfArea": "area"}
VISIT_FOLDER = re.compile(r"ses-[A-Za-z0-9]+|(tp|visit|month)[_-]?\d+|baseline", re.I)
SHORT_VISIT_FOLDER = re.compile(r"[mv]\d+|bl", re.I)
TOOL_FOLDER = re.compile(r"(free|fast)surfer.*|fs|output|recon(-all)?", re.I)


class Rank(NamedTuple):
    """A file's place in the order of preference: its `group` in `ALTERNATIVES`, its place there, and tie-breakers."""

    group: int
    place: int
    is_longitudinal: bool
    name: str


def is_stats_file(path: Path) -> bool:
    return path.suffix == ".stats" or KNOWN.fullmatch(path.name) is not None


def best_files(paths: Iterable[Path]) -> list[Path]:
    """Of the known files among these, each run's best in each group of `ALTERNATIVES`."""
    best: dict[tuple[Path, int], Path] = {}
    for path in sorted((path for path in paths if KNOWN.fullmatch(path.name)), key=_rank):
        best.setdefault((_run_folder(path), _rank(path).group), path)
    return list(best.values())


def read_stats(paths: Sequence[Path], options: ReadOptions) -> Sheet:
    """One row for each run, which is named after its folder: the header's subject name can be any word."""
    unused = {path for path in paths if NO_REGIONS.fullmatch(path.name)}
    runs: dict[Path, dict[str, str]] = defaultdict(dict)
    overruled = set()
    for path in sorted((path for path in paths if path not in unused), key=_rank):
        run = runs[_run_folder(path)]
        for name, value in _read_file(path).items():
            if run.setdefault(name, value) != value and name != "eTIV":
                overruled.add(path)
    folders = sorted(runs)
    uses = Counter(folder.name for folder in folders)
    frame = pd.DataFrame([runs[folder] for folder in folders])
    frame.insert(0, "Measure:volume", [_scan_id(folder, is_shared=uses[folder.name] > 1) for folder in folders])
    sheet = from_frame(frame, "FreeSurfer .stats files", options)
    places = np.array(list(map(str, folders)), dtype=object)
    return replace(sheet, places=places, paths=tuple(paths), notes=tuple(_notes(paths, overruled, unused)))


def _notes(paths: Sequence[Path], overruled: set[Path], unused: set[Path]) -> Iterator[str]:
    def names(files: set[Path]) -> str:
        return listed(sorted({path.name for path in files}))

    if overruled:
        yield (
            "Where a run's files give a measure twice, aseg.stats and then the first by name wins over"
            f" {names(overruled)}."
        )
    if unused:
        yield f"{names(unused)} hold no volumes, thickness or area, and were not used."
    segmentations = {path for path in best_files(paths) if ALTERNATIVES[_rank(path).group] is SEGMENTATIONS}
    if len({path.name for path in segmentations}) > 1:
        yield f"The runs' volumes come from {names(segmentations)}, whose values differ. Process all scans alike."


def _rank(path: Path) -> Rank:
    for group, patterns in enumerate(ALTERNATIVES):
        for place, pattern in enumerate(patterns):
            if re.fullmatch(pattern, path.name):
                return Rank(group, place, ".long" in path.name, path.name)
    return Rank(len(ALTERNATIVES), 0, ".long" in path.name, path.name)


def _run_folder(path: Path) -> Path:
    folder = path.absolute().parent
    return folder.parent if folder.name in ("stats", "mri") else folder


def _scan_id(run: Path, is_shared: bool) -> str:
    """A run's folder's name, with the subject or visit that only a folder above it gives, as in `sub-01/ses-M12`.

    `is_shared` says that another run's folder has the same name.
    """
    names = run.parts[::-1][:3]  # its own, and the two above it
    visits = (
        name for name in names if VISIT_FOLDER.fullmatch(name) or (is_shared and SHORT_VISIT_FOLDER.fullmatch(name))
    )
    visit = next(visits, None)
    others = [name for name in names if name != visit]
    nearest = others[1] if len(others) > 1 and TOOL_FOLDER.fullmatch(others[0]) else others[0]
    subject = next((name for name in others if name.startswith("sub-")), nearest)
    if visit is None or "_ses-" in subject:
        return subject
    return f"{subject}_{visit}" if visit == run.name or is_shared or "ses-" in visit else subject


def _read_file(path: Path) -> dict[str, str]:
    """Each measure in a file: the totals in its header, and those of each region in its table."""
    side = match[1] if (match := re.search(r"(?:^|\.)([lr]h)\.", path.name)) else None
    atlas = re.sub(r"^[lr]h\.(aparc\.?)?|\.?stats$", "", path.name)
    cortex = "_".join(filter(None, (side, atlas)))
    values: dict[str, str] = {}
    header = HEADERS[path.suffix]
    lines = path.read_text(encoding="utf-8-sig", errors="replace").rstrip().splitlines()
    for number, line in enumerate(lines, 1):
        words = line.split()
        if words[:2] == ["#", "ColHeaders"]:
            header = words[2:]
        elif words[:2] == ["#", "Measure"]:
            values |= _total(line, side, cortex)
        elif words and not line.startswith("#"):
            if len(words) != len(header) or "StructName" not in header:
                raise InputError(f"{path}, line {number}: the row does not fit '# ColHeaders'. Make the file again.")
            values |= _regional(dict(zip(header, words, strict=True)), side, cortex)
    if not values or (lines[-1].startswith("#") and path.name != "brainvol.stats"):
        raise InputError(f"{path} has no table of regions. Make the file again.")
    return values


def _total(line: str, side: str | None, cortex: str) -> dict[str, str]:
    """The measure on a line `# Measure key, name, description, value, unit`, unless both sides' files repeat it."""
    parts = [part.strip() for part in line.split(",")]
    if len(parts) < 4:
        return {}
    # Version 6.0 omits a comma, but the value is always second from last.
    name, value = "eTIV" if parts[1] == "ICV" else current_name(parts[1]), parts[-2]
    if side is None or name == "eTIV":
        return {name: value}
    return {f"{cortex}_{name}_{CORTICAL_TOTALS[name]}": value} if name in CORTICAL_TOTALS else {}


def _regional(row: dict[str, str], side: str | None, cortex: str) -> dict[str, str]:
    """The measures on one region's row."""
    region, values = current_name(row["StructName"]), {}
    if "Volume_mm3" in row:
        values[f"{side}_{region}" if side and not SIDED.search(region) else region] = row["Volume_mm3"]
    return values | {f"{cortex}_{region}_{name}": row[own] for own, name in CORTICAL_MEASURES.items() if own in row}
