"""The files in which FreeSurfer and FastSurfer leave each run's measures, gathered into one sheet."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers.layouts.freesurfer import SIDED, current_name
from longmark.readers.sheets import Sheet, from_frame
from longmark.text import listed

# Each group's files measure the same regions. A run's best one is read, and the best comes first.
ALTERNATIVES = (
    (r"aseg\.stats", r"aseg\+DKT\.stats", r"aseg\+DKT\.VINN\.stats", r"aseg\.VINN\.stats"),
    *(
        group
        for side in ("lh", "rh")
        for group in (
            tuple(rf"{side}\.aparc{atlas}\.stats" for atlas in ("", r"\.DKTatlas\.mapped", r"\.DKTatlas", r"\.mapped")),
            (
                rf"hipposubfields\.{side}\..*stats",
                rf"{side}\.hipposubfields.*\.stats",
                rf"{side}\.hippoSfVolumes.*\.txt",
            ),
            (rf"amygdalar-nuclei\.{side}\..*stats", rf"{side}\.amygNucVolumes.*\.txt"),
            (rf"thalamic-nuclei\.{side}\..*stats",),
        )
    ),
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


def is_stats_file(path: Path) -> bool:
    return path.suffix == ".stats" or KNOWN.fullmatch(path.name) is not None


def best_files(paths: Iterable[Path]) -> list[Path]:
    """Of the known files among these, each run's best in each group of `ALTERNATIVES`."""
    best: dict[tuple[Path, int], Path] = {}
    for path in sorted((path for path in paths if KNOWN.fullmatch(path.name)), key=_rank):
        best.setdefault((_run_folder(path), _rank(path)[0]), path)
    return list(best.values())


def read_stats(paths: Sequence[Path], options: ReadOptions) -> Sheet:
    """One row for each run, which is named after its folder: the header's subject name can be any word."""
    runs: dict[Path, dict[str, str]] = defaultdict(dict)
    overruled = set()
    for path in sorted((path for path in paths if not NO_REGIONS.fullmatch(path.name)), key=_rank):
        run = runs[_run_folder(path)]
        for name, value in _read_file(path).items():
            if run.setdefault(name, value) != value and name != "eTIV":
                overruled.add(path.name)
    folders = sorted(runs)
    frame = pd.DataFrame([runs[folder] for folder in folders])
    frame.insert(0, "Measure:volume", _scan_ids(folders))
    sheet = from_frame(frame, "FreeSurfer .stats files", options)
    places = np.array(list(map(str, folders)), dtype=object)
    return replace(sheet, places=places, paths=tuple(paths), notes=_notes(paths, overruled))


def _notes(paths: Sequence[Path], overruled: set[str]) -> tuple[str, ...]:
    segmentations = {path.name for path in best_files(paths) if _rank(path)[0] == 0}
    names = {
        "Where a run's files give a measure twice, aseg.stats and then the first by name wins over {}.": overruled,
        "{} hold no volumes, thickness or area, and were not used.": {
            path.name for path in paths if NO_REGIONS.fullmatch(path.name)
        },
        "The runs' volumes come from {}, whose values differ. Process all scans alike.": (
            segmentations if len(segmentations) > 1 else set()
        ),
    }
    return tuple(note.format(listed(sorted(files))) for note, files in names.items() if files)


def _rank(path: Path) -> tuple[int, int, bool, str]:
    ranks = (
        (group, place)
        for group, patterns in enumerate(ALTERNATIVES)
        for place, pattern in enumerate(patterns)
        if re.fullmatch(pattern, path.name)
    )
    return *next(ranks, (len(ALTERNATIVES), 0)), ".long" in path.name, path.name


def _run_folder(path: Path) -> Path:
    folder = path.absolute().parent
    return folder.parent if folder.name in ("stats", "mri") else folder


def _scan_ids(folders: Sequence[Path]) -> list[str]:
    """Each folder's name, with the subject or visit that only a folder above it gives, as in `sub-01/ses-M12`."""
    uses = Counter(folder.name for folder in folders)

    def is_visit(name: str, run: Path) -> bool:
        return bool(VISIT_FOLDER.fullmatch(name) or (uses[run.name] > 1 and SHORT_VISIT_FOLDER.fullmatch(name)))

    def scan_id(run: Path) -> str:
        near = run.parts[:-4:-1]
        visit = next((name for name in near if is_visit(name, run)), None)
        others = [name for name in near if name != visit]
        is_generic = re.fullmatch(r"(?i)(free|fast)surfer.*|fs|output|recon(-all)?", others[0]) and len(others) > 1
        subject = next((name for name in others if name.startswith("sub-")), others[1 if is_generic else 0])
        needs_visit = visit and "_ses-" not in subject and (visit == run.name or uses[run.name] > 1 or "ses-" in visit)
        return f"{subject}_{visit}" if needs_visit else subject

    return list(map(scan_id, folders))


def _read_file(path: Path) -> dict[str, str]:
    side = match[1] if (match := re.search(r"(?:^|\.)([lr]h)\.", path.name)) else None
    cortex = "_".join(filter(None, (side, re.sub(r"^[lr]h\.(aparc\.?)?|\.?stats$", "", path.name))))
    values, header = {}, HEADERS[path.suffix]
    lines = path.read_text(encoding="utf-8-sig", errors="replace").rstrip().splitlines()
    for number, line in enumerate(lines, 1):
        words = line.split()
        if words[:2] == ["#", "ColHeaders"]:
            header = words[2:]
        elif words[:2] == ["#", "Measure"] and len(parts := [part.strip() for part in line.split(",")]) >= 4:
            # Version 6.0 omits a comma, but the value is always second from last.
            name, value = "eTIV" if parts[1] == "ICV" else current_name(parts[1]), parts[-2]
            if side is None or name == "eTIV":
                values[name] = value
            elif name in CORTICAL_TOTALS:
                values[f"{cortex}_{name}_{CORTICAL_TOTALS[name]}"] = value
        elif words and not line.startswith("#"):
            if len(words) != len(header) or "StructName" not in header:
                raise InputError(f"{path}, line {number}: the row does not fit '# ColHeaders'. Make the file again.")
            row = dict(zip(header, words, strict=True))
            region = current_name(row["StructName"])
            if "Volume_mm3" in row:
                values[f"{side}_{region}" if side and not SIDED.search(region) else region] = row["Volume_mm3"]
            values |= {f"{cortex}_{region}_{name}": row[own] for own, name in CORTICAL_MEASURES.items() if own in row}
    if not values or (lines[-1].startswith("#") and path.name != "brainvol.stats"):
        raise InputError(f"{path} has no table of regions. Make the file again.")
    return values
