"""Columns whose names say that they are no measures, and that could give the answer away as features."""

from __future__ import annotations

from longmark.readers.columns import coding
from longmark.readers.columns.measures import known_modality
from longmark.readers.columns.table import Table
from longmark.readers.names import IDENTIFIER, ROLES, ROW_NUMBERS, UNIT, VAGUE_LABELS, fits, key, says, says_date

IDS = "ids or row numbers"
OUTCOMES = "a diagnosis or an outcome"
EVENTS = "an event or its time, which only a time-to task can use"
TIMES = "a time or a date"
RECORDS = "how the data was collected"
RATING = "the Clinical Dementia Rating, which defines the diagnosis"

# Patterns for whole names, as `names.key` spells them.
NAMES = {
    IDS: (
        *ROLES["subject"],
        *ROLES["scan"],
        "nr|num|number|obs|case|record|sample|serial|seqn|(row|line)(no|nr|num(ber)?|idx|index)|idx",
    ),
    OUTCOMES: (
        *ROLES["label"],
        *VAGUE_LABELS,
        *ROLES["event"],
        "(is|has)?(ad|mci|[ps]mci|cn|patient|control|healthy|impaired)(status|flag|bin(ary)?)?|iscase|[dp]?dx|cens",
        "(group|class|status|target|y)(code|num|bin(ary)?|true|bl)|(vital|cognitive|clinical|disease|final)(status|stage)",
    ),
    # A bare "time" can be a measure, such as a reaction time.
    TIMES: (
        *ROLES["session"],
        *ROLES["time"][:-1],
        *ROLES["event_time"],
        *ROLES["born"],
        f"(os|pfs|dfs)(time|{UNIT})?|tte",
    ),
    RECORDS: (*ROLES["site"], "phase|cohort|study|dataset|source|hospital|clinic|run|fold|split|sequence|machine"),
}
# Patterns for `names.says`, which match at the start of any word of a name.
WORDS = {
    RATING: r"cdr|sumbox|clinical dementia rating",
    IDS: r"mrn\b|uid\b|accession|barcode|(serial|record|hospital|chart|nhs) ?(no|nr|num)",
    TIMES: rf"follow ?up ?(time|length|duration|{UNIT})|fu ?time|time ?stamp|year of"
    r"|(scan|exam|visit|mri|enrol\w*|entry) ?(year|yr)\b|last (visit|contact|seen|follow)"
    r"|(n|num|no|number)( of)? ?(visits|scans|sessions|follow)|(visit|scan) count",
    RECORDS: r"scanner|field ?strength|fldstreng|tesla|manufacturer|vendor|coil\b|protocol|software|(fs)?version|batch"
    r"|plate\b|(repetition|echo|inversion) ?time|flip ?angle|slice ?thickness|voxel ?size|qc\b|euler|surface ?holes"
    r"|rater\b|examiner|site (code|no|num)",
}
# These give way to the name of a known measure or of a relative: `dementia_signature_thickness`, `father_dementia`.
OUTCOME_WORDS = (
    r"s?dx\b|diagnos|dement|alzheimer|conver(t(ed|er|or)?s?\b|sion)|progress(or|er|ed|ion)|decliner|label\b|outcome"
    r"|case ?control|death(?! ?(receptor|ligand|domain|protein|assoc))|dead\b(?! ?(box|space))|died|deceased|mortality"
    r"|censor|surv(iv(al|ed|or)|time|\b)|event (time|status|flag)|endpoint"
    rf"|(time|{UNIT}) (to|until) (ad|mci|event|onset|end|relapse|failure|recurr)"
)
# Among patients these are measures, but they tell patients from controls.
PATIENT_WORDS = (
    r"age .*onset|onset (age|year)|since onset|onset$|(disease|illness|symptom) duration|duration of (dis|ill)"
)
RELATIVES = r"fam|fh\b|parent|mother|father|maternal|paternal|sibling|prs\b|polygenic"


def why_no_measure(table: Table, column: str, labelled: bool) -> str | None:
    """What a column without a role is by its name, if that is no measure."""
    name = table.name_of(column)
    if IDENTIFIER.search(column) or (ROW_NUMBERS.fullmatch(key(column)) and _numbers_rows(table, column)):
        return IDS
    if name.startswith("meta_"):
        return "not a feature, by its name"
    found = [reason for reason, words in WORDS.items() if says(name, words)]
    found += [reason for reason, patterns in NAMES.items() if fits(name, patterns)]
    if found or says_date(name):
        return found[0] if found else TIMES
    if says(name, OUTCOME_WORDS) or (labelled and says(name, PATIENT_WORDS)):
        return None if known_modality(name) or says(name, RELATIVES) else OUTCOMES
    return "more demographics" if _repeats_a_role(table, column) else None


def _numbers_rows(table: Table, column: str) -> bool:
    """Whether a column with no name, or R's or pandas' name for one, holds row numbers."""
    is_first = column == next(iter(table.sheet.columns))
    counts = is_first and table.sheet.share(column, str.isdecimal) == 1 and table.sheet.text(column).is_unique
    return counts or key(column) not in ("", "x", "1", "index", "row")


def _repeats_a_role(table: Table, column: str) -> bool:
    role = next((role for role in ("age", "sex", "apoe4", "education") if fits(column, ROLES[role])), None)
    is_protein = role == "apoe4" and table.sheet.share(column, lambda text: coding.e4_count(text) is not None) < 0.5
    return role in table.roles and not is_protein
