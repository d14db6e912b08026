"""What column names say: the role of a column, and the unit of a time."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache, lru_cache

from longmark.text import key

UNIT = "(month|year|yr|week|wk|day)s?"
SAMPLE = "(lp|csf|pet|plasma|blood|sample|draw)"
PERSON = "(subject|subj|sub|participant|patient|pat|person|individual|proband)"
# The time of one modality, as a number.
OWN_TIME = (f"{SAMPLE}{UNIT}|{UNIT}(to|at){SAMPLE}",)
HEAD_SIZES = (
    "icv|etiv|tiv|headsize|(estimated)?(total)?intracranial(vol(ume)?)?",
    "stiv|segmented(total)?intracranial(vol(ume)?)?",
)

# Patterns for `key(name)`, best first. `meta...` names come from `tidy_table`.
ROLES: dict[str, tuple[str, ...]] = {
    "subject": (
        "subject",
        f"{PERSON}(id|code|number|num|no|nr)",
        "rid",
        "ptid|usubjid|projid|oasisid|fsidbase|naccid|(f|n|participant)eid",
        PERSON,
        "[eips]id",
        "id",
        "(study|record|case|sample)(id|code|number|no|nr)",
    ),
    "scan": ("fsid", "mrsession", "(scan|mri|mr|image|freesurfer)id"),
    "session": (
        "viscode2",
        "viscode",
        "(session|visit|timepoint|tp|wave)(id|code|label|name|number|num|no|nr)?",
        "sesid|eventid|(fu|followup)(visit|wave|number|no)",
    ),
    "time": (
        "months?",
        f"(time|visit|followup|fu)(in)?{UNIT}|{UNIT}(since|from|after|to)?(baseline|bl|entry|visit)",
        "(scan|exam|mri|acq|acquisition)date|dateof(scan|mri)|acqtime",
        "(visit|vis|session|assessment|study)?(date|datum)|dateof(visit|exam)",
        "(scan|mri|exam|study|test)(months?|days?|weeks?|years)|obstime|elapsedtime"
        f"|{OWN_TIME[0]}|(elapsed|delay){UNIT}|{UNIT}elapsed"
        f"|{UNIT}(since|from|after)(first|start|enrol|inclusion|randomi|screening|scan|mri).*",
        UNIT,
        "time",
    ),
    "label": ("label", "diagnosis|diagnose|diagnostic|dx", "class|casecontrol|(diagnosis|diagnostic|dx|research)group"),
    "age": (
        "metaage",
        f"age(in)?({UNIT})?|alter",
        "age(at)?(visit|scan|mri|exam|assessment)|(visit|scan|interview)age",
        f"age(at)?{SAMPLE}|{SAMPLE}age",
        "age(at)?(bl|baseline|entry|enroll?ment)|baselineage",
    ),
    "sex": (
        "metasex",
        "sex|gender|ptgender|mf|biologicalsex|sexatbirth|sexe|sexo|geschlecht",
        "(is|sex|gender)?(fe)?male|msex|(sex|gender)(\\d?[mf](ale|emale)?\\d?){1,2}",
    ),
    "apoe4": (
        "metaapoe4",
        "(n|num)?apoe[eε]?4(count|alleles?|copies|dose)?|(n|num)?[eε]4(count|alleles?|copies|dose)",
        "apoe(geno(type)?)?",
        "(apoe([eε]?4)?|[eε]4)(carrier|status|pos(itive)?)",
    ),
    "born": ("dob|yob|birth(date|year|yr|day)|(date|year)ofbirth",),
    "education": (
        "metaeducation",
        "(years?|yrs?)?(of)?(educ(ation)?|edu|schooling)(in)?(years?|yrs?)?",
        "pteducat|schoolyears",
    ),
    "head_size": ("metaheadsize", *(f"({name})(ml|cm3|mm3)?" for name in HEAD_SIZES)),
    "site": ("site", "siteid|(study)?cent(er|re)"),
    "group": (),
    "event": ("event", "event(status|indicator|type)"),
    "event_time": (
        f"event({UNIT}|time|date)",
        f"(time|{UNIT}|date)(to|of)event|ageatevent",
        f"(surv(ival)?(time|{UNIT})|futime)",
    ),
    "death": (f"death({UNIT}|time|date)|(time|{UNIT}|date)(to|of)death|ageatdeath|dod",),
}
# Beside an event, these are its time. They are also the time of censoring, where only events have one.
FOLLOW_UP = (
    "time",
    f"(time|duration|followup|fu|os|tte)(time|length|duration)?(in)?({UNIT})?",
    f"(time|length|{UNIT})(of|to)?(followup|fu)",
    "(dateof)?(last(seen|contact|visit|followup)|censor(ing)?|exit)(date)?|ageat(exit|censor(ing)?|last.*)",
)
# These name the label only where no table has a better name for it.
VAGUE_LABELS = ("group", "status|outcome|target|condition|disease", "phenotype")
IDENTIFIER = re.compile(r"(^|[\W_])(?i:u?id)$|[a-z]I[Dd]$|^(?i:[fi]id|rid|imageuid)$")
ROW_NUMBERS = re.compile(r"unnamed\d*|index|indexlevel0|rownames|row|x|1|")
DATE = re.compile(r"(?<!cau)(?<!se)(?<!candi)date$|^date|datum|acqtime")
COGNITIVE = re.compile(r"cdr|mmse|moca|adas|faq|ravlt|ecog|mpacc|ldeltotal|digitscor|trabscor|sumbox|dx|diagnosis")


@lru_cache(maxsize=1 << 16)
def _stem(name: str) -> str:
    """A unit in brackets is no part of a name."""
    return key(re.sub(r"(?<=.)[(\[].*", "", name))


def fits(name: str, patterns: Iterable[str]) -> bool:
    return _any_of(tuple(patterns)).fullmatch(_stem(name)) is not None


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


def best_match(columns: Iterable[str], patterns: Iterable[str]) -> str | None:
    """The column that fits the earliest pattern; of several, that with the shortest name."""
    stems = {column: _stem(column) for column in columns}
    for pattern in map(re.compile, patterns):
        if found := [column for column, stem in stems.items() if pattern.fullmatch(stem)]:
            return min(found, key=lambda column: (len(stems[column]), column))
    return None


def says_date(name: str) -> bool:
    folded = name.casefold()
    return ("dat" in folded or "acq" in folded) and bool(DATE.search(_stem(name)) or says(name, r"date\b"))


def time_unit(name: str) -> str | None:
    if unit := re.search("month|year|week|day", name.casefold()):
        return f"{unit[0]}s"
    if says(name, r"wks?\b"):
        return "weeks"
    if key(name) == "mrdelay":
        return "days"
    return "years" if key(name).startswith("age") or re.search(r"yrs?\b", name.casefold()) else None


def says(name: str, words: str) -> bool:
    """Whether a pattern matches at the start of any word of a name. Words are in lower case, between single spaces."""
    return _word_starts(words).search(_words(name)) is not None


@cache
def _word_starts(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})", re.M)


@lru_cache(maxsize=1 << 16)
def _words(name: str) -> str:
    """A capital may start a word, as in `LeftHippo`, or not, as in `MoCA`: so each reading is on a line of its own."""
    readings = dict.fromkeys((name, re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
    return "\n".join(" ".join(re.findall(r"[^\W\d_]+|\d+", text.casefold())) for text in readings)
