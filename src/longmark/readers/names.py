"""What column names say: the role of a column, the unit of a time, and whether a feature is a volume."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

UNIT = "(month|year|week|day)s?"
PERSON = "(subject|subj|sub|participant|patient|pat|person|individual|proband)"

# Patterns for `key(name)`, best first. `meta...` names come from `tidy_table`.
ROLES: dict[str, tuple[str, ...]] = {
    "subject": (
        "subject",
        f"{PERSON}(id|code|number|num|no|nr)",
        "rid",
        "ptid|oasisid|fsidbase",
        PERSON,
        "[eips]id",
        "id",
        "(study|record|case|sample)(id|code|number|no|nr)",
    ),
    "scan": ("fsid", "mrsession", "(scan|mri|mr|image|freesurfer)id"),
    "session": ("viscode2", "viscode", "(session|ses|visit|timepoint|tp|wave)(id|code|label|name|number|num|no|nr)?"),
    "time": (
        "months?",
        f"(time|visit|followup|fu)(in)?{UNIT}|{UNIT}(since|from|after|to)?(baseline|bl|entry|visit)",
        "(scan|exam|mri|acq|acquisition)date|dateof(scan|mri)|acqtime",
        "(visit|vis|session|assessment|study)?(date|datum)|dateof(visit|exam)",
        UNIT,
        "time",
    ),
    "label": ("label", "diagnosis|diagnose|diagnostic|dx", "class|casecontrol|(diagnosis|diagnostic|dx|research)group"),
    "age": ("metaage", "age|ageyears", "ageat(visit|scan|mri)", "age(at)?(bl|baseline|entry)|baselineage"),
    "sex": ("metasex", "sex|gender|ptgender|mf", "(is)?(fe)?male"),
    "apoe4": ("metaapoe4", "apoee?4(count|alleles)?", "apoe(genotype)?"),
    "head_size": (
        "metaheadsize",
        "(icv|etiv|tiv|headsize|(estimated)?(total)?intracranialvol(ume)?)(ml|cm3|mm3)?",
    ),
    "site": ("site", "siteid|(study)?cent(er|re)"),
    "group": (),
}
# These name the label only where no table has a better name for it.
VAGUE_LABELS = ("group", "status|outcome|target|condition|disease", "phenotype")
IDENTIFIER = re.compile(r"(^|[\W_])(?i:u?id)$|[a-z]I[Dd]$|^(?i:[fi]id|rid|imageuid)$")
ROW_NUMBERS = re.compile(r"unnamed\d*|index|indexlevel0|rownames|row|x|1|")
COGNITIVE = re.compile(r"cdr|mmse|moca|adas|faq|ravlt|ecog|mpacc|ldeltotal|digitscor|trabscor|sumbox|dx|diagnosis")

NOT_VOLUME = re.compile(
    r"thick|(?<!accumbens.)(?<!accumbens)(?<!motor.)area|intensity$|ratio|to.?e.?tiv|norm|percent|pct|frac|suvr", re.I
)
SAYS_VOLUME = re.compile(
    r"(?i:volume|vol.?not.?vent)|Vol(?![a-z])|(?i:(^|[\W_])(vol|v(gm|wm|csf))([\W_\d]|$)|vol$|(?<![^\W_])(?<!/)(?<![gul]_)(ml|[mc]m[3³])\W*$)"
)
AAL_REGION = re.compile(
    r"(precentral|frontal|rolandic|supp|olfactory|rectus|ofc[a-z]*|insula|cingul[a-z]+|parahippocampal|calcarine|cuneus"
    r"|lingual|occipital|fusiform|postcentral|parietal|supramarginal|angular|precuneus|paracentral|heschl|temporal"
    r"|cerebell?um)(_\w+)?_[lr]|vermis_[\d_]+",
    re.I,
)
ASEG_REGION = re.compile(
    r"(left|right|[lr]h?)?(hippocampus|amygdala|thalamus(proper)?|caudate|putamen|pallidum|accumbens(area)?|ventraldc"
    r"|(lateral|3rd|4th|5th)?ventricles?|inflatvent|cereb(ellum|ral)(cortex|whitematter)|brainstem|vessel|choroidplexus"
    r"|(non)?wmhypointensities|opticchiasm|cc(mid)?(anterior|central|posterior)|csf)(left|right|[lr]h?)?"
    r"|wholebrain|entorhinal|fusiform|midtemp"
)


@lru_cache(maxsize=1 << 16)
def key(name: str) -> str:
    """A name without its case, spaces and punctuation, so that `DX_bl`, `DX.bl` and `dx bl` are one."""
    return re.sub(r"[\W_]+", "", name.casefold())


@lru_cache(maxsize=1 << 16)
def _stem(name: str) -> str:
    """A unit in brackets is no part of a name."""
    return key(re.sub(r"(?<=.)[(\[].*", "", name))


def fits(name: str, patterns: Iterable[str]) -> bool:
    return re.fullmatch("|".join(patterns), _stem(name)) is not None


def best_match(columns: Iterable[str], patterns: Iterable[str]) -> str | None:
    """The column that fits the earliest pattern."""
    stems = {column: _stem(column) for column in columns}
    for pattern in map(re.compile, patterns):
        for column, stem in stems.items():
            if pattern.fullmatch(stem):
                return column
    return None


def time_unit(name: str) -> str | None:
    if unit := re.search(UNIT, name.casefold()):
        return f"{unit[1]}s"
    if key(name) == "mrdelay":
        return "days"
    return "years" if key(name).startswith("age") or re.search(r"yrs?\b", name.casefold()) else None


def is_volume(name: str) -> bool:
    """Whether a feature scales with head size."""
    if NOT_VOLUME.search(name):
        return False
    return bool(SAYS_VOLUME.search(name) or AAL_REGION.fullmatch(name) or ASEG_REGION.fullmatch(key(name)))


def listed(items: Iterable[object], most: int = 5) -> str:
    """The first few items, for a message."""
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
