"""Columns whose names say that they are no measures, and that could give the answer away as features."""

from __future__ import annotations

from longmark.readers.columns import coding
from longmark.readers.columns.measures import known_modality
from longmark.readers.columns.table import Table
from longmark.readers.names import IDENTIFIER, ROLES, ROW_NUMBERS, UNIT, VAGUE_LABELS, fits, says, says_date
from longmark.text import key

IDS = "ids or row numbers"
OUTCOMES = "a diagnosis or an outcome"
EVENTS = "an event or its time, which only a time-to task can use"
TIMES = "a time or a date"
RECORDS = "how the data was collected"
RATING = "the Clinical Dementia Rating, which defines the diagnosis"

# Patterns for whole names, as `text.key` spells them.
NAMES = {
    IDS: (
        *ROLES["subject"],
        *ROLES["scan"],
        "nr|num|number|code|obs|case|record|sample|serial|seqn|(row|line)(no|nr|num(ber)?|idx?|index)|idx",
    ),
    OUTCOMES: (
        *ROLES["label"],
        *VAGUE_LABELS,
        *ROLES["event"],
        "(is|has)?(ad|mci|[ps]mci|cn|patient|control|healthy|impaired)(status|flag|bin(ary)?)?|iscase|cens|cnsr|fustat",
        "(d|p|cog|dcf|clin|final|prim)?dx|dx(change|curren|sum|bl|group|code|status)|naccudsd|fast",
        "(group|class|status|target|y)(code|num|bin(ary)?|true|bl)|(vital|cognitive|clinical|disease|final)(status|stage)",
    ),
    # A bare "time" can be a measure, such as a reaction time.
    TIMES: (
        *ROLES["session"],
        *ROLES["time"][:-1],
        *ROLES["event_time"],
        *ROLES["born"],
        f"(os|pfs|dfs)(time|{UNIT})?|tt[dep]|followup|fu|{UNIT}(of)?(followup|fu)",
        "age(at)?(dem|exit|end|last.*)|(exit|end|last)(age|year)",
    ),
    RECORDS: (*ROLES["site"], "phase|cohort|study|dataset|source|hospital|clinic|run|fold|split|sequence|machine"),
}
# Patterns for `names.says`, which match at the start of any word of a name.
WORDS = {
    RATING: r"cdr|sumbox|sum of boxes|clinical dementia rating|cd(global|sob|memory|orient|judge|commun|home|care)\b",
    IDS: r"mrn\b|uid\b|accession|barcode|(serial|record|hospital|chart|nhs) ?(no|nr|num)",
    TIMES: rf"follow ?up ?(time|length|duration|{UNIT})|fu ?time|time ?stamp|year of"
    r"|(scan|exam|visit|mri|enrol\w*|entry) ?(year|yr)\b|last (visit|contact|seen|follow)"
    r"|(n|num|no|number)( of)? ?(visits|scans|sessions|follow)|(visit|scan) count",
    RECORDS: r"scanner|field ?strength|fldstreng|tesla|manufacturer|vendor|coil\b|protocol|software|(fs)?version|batch"
    r"|plate\b|(repetition|echo|inversion) ?time|flip ?angle|slice ?thickness|voxel ?size|qc\b|euler|surface ?holes"
    r"|rater\b|examiner|site (code|no|num)",
}
# These give way to the name of a known measure, such as `dementia_signature_thickness`, and to `NO_OUTCOME`.
OUTCOME_WORDS = (
    r"s?dx\b|diagnos|dement|alzheimer|conver(t(ed|er|or)?s?\b|sion)|progress(or|er|ed|ion)|decliner|label\b|outcome"
    r"|case ?control|death(?! ?(receptor|ligand|domain|protein|assoc))|dead\b(?! ?(box|space))|died|deceased|mortality"
    r"|censor|surv(iv(al|ed|or)|time|\b)|event (time|status|flag)|endpoint"
    r"|(cn|mci) to (mci|ad)\b|global deterioration|reisberg|(gds|fast) stag"
    rf"|(time|{UNIT}) (to|until) (ad|mci|event|onset|end|relapse|failure|recurr)"
)
# Among patients these are measures, but they tell patients from controls.
PATIENT_WORDS = (
    r"age .*onset|onset (age|year)|since onset|onset$|(disease|illness|symptom) duration|duration of (dis|ill)"
)
# With one of these, an outcome's word names a relative's illness, another illness or a measure.
NO_OUTCOME = (
    r"fam|fh\b|parent|mother|father|maternal|paternal|sibling|prs\b|polygenic|risk\b|marker|label free|cell death|sleep"
    r"|hypertens|diabet|depress|anxiety|stroke|cancer|cardi|heart|apn[oe]"
)
# With one of these, a word of `RECORDS` says how a measure was processed.
PROCESSED = r"corrected|adjusted|normali[sz]ed|harmoni[sz]ed"


def why_no_measure(table: Table, column: str, labelled: bool) -> str | None:
    """What a column without a role is by its name, if that is no measure."""
    name = table.name_of(column)
    if IDENTIFIER.search(column) or (ROW_NUMBERS.fullmatch(key(column)) and _numbers_rows(table, column)):
        return IDS
    if name.startswith("meta_"):
        return "not a feature, by its name"
    found = [reason for reason, words in WORDS.items() if says(name, words)]
    found = [reason for reason in found if reason != RECORDS or not says(name, PROCESSED)]
    found += [reason for reason, patterns in NAMES.items() if fits(name, patterns)]
    if found or says_date(name):
        return found[0] if found else TIMES
    if says(name, OUTCOME_WORDS) or (labelled and says(name, PATIENT_WORDS)):
        return None if known_modality(name) or says(name, NO_OUTCOME) else OUTCOMES
    if says(name, r"(last|final)\b") and known_modality(name):
        return "measured at the end of follow-up"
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
