"""Where in the brain a feature lies, from its name."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import pandas as pd

SIDES = {"l": "L", "lh": "L", "left": "L", "r": "R", "rh": "R", "right": "R"}
AAL, FREESURFER = "AAL", "Desikan-Killiany"
# Words about the measure or its source, which may stand before or after a region's name.
FILLER = re.compile(
    r"(aal|aparc|aseg|dkt?|desikan|killiany|neuromorphometrics|fs|ctx|cortex|cortical|gyrus|roi|atlas|t1w?|"
    r"gr[ae]y|matter|v?gm[vd]?|vol(ume)?s?|thick(ness)?|avg|std|mean|surf(ace)?|area|intensity|norm(ali[sz]ed)?|total|"
    r"curv|ml|[mc]m|bl|mri?|pet|suvr|fdg|ct|proper|v|\d)*+"
)
NEED_A_SIDE = ("olfactory", "angular", "rectus")  # without one, these are as likely a smell test or a muscle
ALIASES = {
    "hippo": "hippocampus",
    "hippocampal": "hippocampus",
    "amyg": "amygdala",
    "thal": "thalamus",
    "thalamusproper": "thalamus",
    "accumbensarea": "accumbens",
    "accumb": "accumbens",
    "nucleusaccumbens": "accumbens",
    "midtemp": "middletemporal",
    "bankssuperiortemporalsulcus": "bankssts",
}
# Later editions of AAL mended the first one's spellings, and redrew two gyri.
SPELLINGS = {r"cerebellum(?=\d|crus)": "cerebelum", r"cingulate(?=ant|mid|post)": "cingulum"}


def locate(names: Iterable[str]) -> pd.DataFrame:
    """`feature`, `region`, `x`, `y` and `z`: a row for each name that is known, or two if it names no side."""
    found = {name: _matches(name) for name in names}
    # A few names are in both atlases. They go with the atlas that the other names come from.
    preferred = sorted((FREESURFER, AAL), key=lambda atlas: -sum(atlas in matches for matches in found.values()))
    rows = [
        (name, *place)
        for name, matches in found.items()
        if matches
        for place in matches[next(atlas for atlas in preferred if atlas in matches)]
    ]
    return pd.DataFrame(rows, columns=["feature", "region", "x", "y", "z"])


def _matches(name: str) -> dict[str, list[tuple[str, int, int, int]]]:
    """By atlas, the places of the longest run of words that names a region, if the other words are filler."""
    name = name.rpartition("_ROI-")[2]  # Clinica puts its pipeline and the user's group first
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+", name[:200])]
    sides, words = {SIDES[word] for word in words if word in SIDES}, [word for word in words if word not in SIDES]
    spans = [(first, last) for first in range(len(words)) for last in range(first + 1, min(first + 6, len(words)) + 1)]
    for first, last in sorted(spans, key=lambda span: span[0] - span[1]):
        side, region = _split_side(_key("".join(words[first:last])))
        if region in _centroids() and _is_filler(words[:first]) and _is_filler(words[last:]):
            if region in NEED_A_SIDE and not sides | side:
                break
            wanted = (sides | side or {"L", "R"}) | {""}
            return {
                atlas: [place for own, place in places.items() if own in wanted]
                for atlas, places in _centroids()[region].items()
            }
    return {}


def _is_filler(words: list[str]) -> bool:
    return all(FILLER.fullmatch(word) for word in words) or bool(FILLER.fullmatch("".join(words)))


def _split_side(key: str) -> tuple[set[str], str]:
    """A side that is written onto the region's name, as in lhippo."""
    for spelling, side in SIDES.items():
        if key not in _centroids() and (region := _key(key.removeprefix(spelling))) in _centroids():
            return {side}, region
    return set(), key


def _key(name: str) -> str:
    key = name.lower().replace("_", "")
    for pattern, spelling in SPELLINGS.items():
        key = re.sub(pattern, spelling, key)
    return ALIASES.get(key, key)


@cache
def _centroids() -> dict[str, dict[str, dict[str, tuple[str, int, int, int]]]]:
    """By region without its side, then atlas, then side: the name and centre."""
    with (files("longmark.report") / "centroids.csv").open(encoding="utf-8") as file:
        table = pd.read_csv(file, comment="#")
    places: dict[str, dict[str, dict[str, tuple[str, int, int, int]]]] = {}
    for atlas, name, x, y, z in table.itertuples(index=False):
        region, side = (name[:-2], name[-1]) if name.endswith(("_L", "_R")) else (name, "")
        places.setdefault(_key(region), {}).setdefault(atlas, {})[side] = (name, x, y, z)
    return places
