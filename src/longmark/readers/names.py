"""What column names say: the role of a column, and the unit of a time.

A name is matched in two ways. `fits` tests all of it, as `text.key` spells it, and `says` the start of each word.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache, lru_cache

from longmark.cohort.sessions import UNITS
from longmark.text import key

UNIT = "(month|year|yr|week|wk|day)s?"
SAMPLE = "(lp|csf|pet|plasma|blood|sample|draw)"
PERSON = "(subject|subj|sub|participant|patient|pat|person|individual|proband)"
# The time of one modality, as a number.
SAMPLE_TIME = f"{SAMPLE}{UNIT}|{UNIT}(to|at){SAMPLE}"
MONTH = "months?"
# The names that can mean nothing but the time of a visit.
VISIT_TIMES = (
    MONTH,
    f"(time|visit|followup|fu)(in)?{UNIT}|{UNIT}(since|from|after|to)?(baseline|bl|entry|visit)",
    "(scan|exam|mri|acq|acquisition)date|dateof(scan|mri)|acqtime",
    "(visit|vis|session|assessment|study)?(date|datum)|dateof(visit|exam)",
)
ELAPSED_TIMES = (
    "(scan|mri|exam|study|test)(months?|days?|weeks?|years)|obstime|elapsedtime"
    f"|{SAMPLE_TIME}|(elapsed|delay){UNIT}|{UNIT}elapsed"
    f"|{UNIT}(since|from|after)(first|start|enrol|inclusion|randomi|screening|scan|mri).*",
    UNIT,
)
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
    "time": (*VISIT_TIMES, *ELAPSED_TIMES, "time"),
    "label": (
        "label",
        "diagnosis|diagnose|diagnostic|dx",
        "class|casecontrol|(diagnosis|diagnostic|dx|research)group",
        "(clinical|consensus|current)(diagnosis|dx)",
    ),
    "age": (
        "metaage",
        f"age(in)?({UNIT})?|alter",
        "age(at)?(visit|scan|mri|exam|assessment)|(visit|scan|interview|patient|subject|participant)age",
        f"age(at)?{SAMPLE}|{SAMPLE}age",
        "age(at)?(bl|baseline|entry|enroll?ment)|baselineage",
    ),
    "sex": (
        "metasex",
        "sex|gender|ptgender|mf|biologicalsex|sexatbirth|sexe|sexo|geschlecht|(patient|subject|participant)(sex|gender)",
        "(is|sex|gender)?(fe)?male|msex|(sex|gender)(\\d?[mf](ale|emale)?\\d?){1,2}",
    ),
    "apoe4": (
        "metaapoe4",
        "(n|num)?apoe[eε]?4(count|alleles?|copies|dose)?|(n|num)?[eε]4(count|alleles?|copies|dose)",
        "apoe(geno(type)?)?",
        "(apoe([eε]?4)?|[eε]4)(carrier|status|pos(itive)?)",
    ),
    "born": ("dob|yob|birth(date|year|yr|day)|(date|year)ofbirth|patientbirthdate",),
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
# The column that numbers the subjects of a wide table with no ids. Such numbers join no other table.
ROW_IDS = "row in the file"
DATE = re.compile(r"(?<!cau)(?<!se)(?<!candi)date$|^date|datum|acqtime")
COGNITIVE = re.compile(r"cdr|mmse|moca|adas|faq|ravlt|ecog|mpacc|ldeltotal|digitscor|trabscor|sumbox|dx|diagnosis")
BRACKETS = re.compile(r"(?<=.)[(\[].*")
WORD = re.compile(r"[^\W\d_]+|\d+")
INNER_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")


@lru_cache(maxsize=1 << 16)
def stem(name: str) -> str:
    """A name as `key` spells it, less any unit in brackets."""
    return key(BRACKETS.sub("", name))


def fits(name: str, patterns: Iterable[str]) -> bool:
    """Whether the whole `stem` of a name matches any of these patterns."""
    return _any_of(tuple(patterns)).fullmatch(stem(name)) is not None


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


def best_match(columns: Iterable[str], patterns: Iterable[str]) -> str | None:
    """The column that fits the earliest pattern; of several, that with the shortest name."""
    stems = {column: stem(column) for column in columns}
    for pattern in map(re.compile, patterns):
        if found := [column for column, own in stems.items() if pattern.fullmatch(own)]:
            return min(found, key=lambda column: (len(stems[column]), column))
    return None


def says_date(name: str) -> bool:
    folded = name.casefold()
    return ("dat" in folded or "acq" in folded) and bool(DATE.search(stem(name)) or says(name, r"date\b"))


def is_age(name: str) -> bool:
    return fits(name, ROLES["age"]) or key(name).startswith("age")


def time_unit(name: str) -> str | None:
    """The unit that the name of a time states, if any: a key of `MONTHS_PER_UNIT`."""
    if unit := re.search("month|year|week|day", name.casefold()):
        return f"{unit[0]}s"
    if (short := re.search(r"[(\[] ?(\w+) ?[)\]]", name.casefold())) and short[1] in UNITS:
        return UNITS[short[1]]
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
    return re.compile(rf"\b(?=\w)(?:{words})", re.M)


@lru_cache(maxsize=1 << 16)
def _words(name: str) -> str:
    """A name's words. A capital may start one, as in `LeftHippo`, or not, as in `MoCA`, so each reading has a line."""
    spaced = INNER_CAPITAL.sub(" ", name)
    words = " ".join(WORD.findall(name.casefold()))
    return words if spaced == name else f"{words}\n{' '.join(WORD.findall(spaced.casefold()))}"
