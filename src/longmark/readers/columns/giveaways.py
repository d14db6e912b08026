"""Columns whose names say that they are no measures, and that could give the answer away as features."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from longmark.readers.columns import coding
from longmark.readers.columns.measures import known_modality
from longmark.readers.columns.table import DEMOGRAPHIC_ROLES, EVENT_ROLES, Table
from longmark.readers.names import (
    ELAPSED_TIMES,
    IDENTIFIER,
    ROLES,
    ROW_NUMBERS,
    UNIT,
    VAGUE_LABELS,
    VISIT_TIMES,
    fits,
    says,
    says_date,
)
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
        f"(conv|dem|incident(ad|mci|dem))(status|flag|time|{UNIT})?|dropout|age(at)?(ad|mci)",
        "(group|class|status|target|y)(code|num|bin(ary)?|true|bl)|(vital|cognitive|clinical|disease|final)(status|stage)",
    ),
    # A bare "time" can be a measure, such as a reaction time.
    TIMES: (
        *ROLES["session"],
        *VISIT_TIMES,
        *ELAPSED_TIMES,
        *ROLES["event_time"],
        *ROLES["born"],
        f"(os|pfs|dfs)(time|{UNIT})?|tt[cdep]|followup|fu|{UNIT}(of)?(followup|fu)",
        f"person{UNIT}|tstop|(t|time)2(event|ad|dem.*|conv.*)",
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
    r"s?dx\b|diagnos|dement|alzheimer|progress(or|er|ed|ion)|decliner|outcome|case ?control|died|deceased|mortality"
    r"|censor|surv(iv(al|ed|or)|time|\b)|event (time|status|flag)|endpoint"
    r"|(cn|mci) to (mci|ad)\b|global deterioration|reisberg|(gds|fast) stag"
    rf"|(time|{UNIT}) (to|until) (ad|mci|conver|death|event|onset|end|relapse|failure|recurr)"
)
# These have another sense in the laboratory. They also give way to one of `QUANTITIES`, unless the column holds codes.
TWO_SENSES = r"conver(t(ed|er|or)?s?\b|sion)|label\b|death|dead\b"
QUANTITIES = (
    r"ratio\b|factor|efficiency|coefficient|constant|yield|intensity|signal"
    r"|enzyme|receptor|ligand|domain|protein|assoc|box\b|space\b"
)
CODE = re.compile(r"-?\d|[^\W\d]+")
CHANGE = re.compile("(annual(i[sz]ed)?|percent|pct)?(change|slope|decline|delta|diff(erence)?|rate)(in|of)?")
# Among patients these are measures, but they tell patients from controls.
PATIENT_WORDS = (
    r"age .*onset|onset (age|year)|since onset|onset$|(disease|illness|symptom) duration|duration of (dis|ill)"
)
# With one of these, an outcome's word names a relative's illness, another illness or a measure.
NO_OUTCOME = (
    r"fam|fh\b|parent|mother|father|maternal|paternal|sibling|prs\b|polygenic|risk\b|marker|sleep"
    r"|hypertens|diabet|depress|anxiety|stroke|cancer|cardi|heart|apn[oe]"
    r"|label free|cells?\b|neuron|glucose|angle\b|endpoint (error|variab)|[pnμum]g [md]?l\b|[pnμum]mol\b"
)
# With one of these, a word of `RECORDS` says how a measure was processed.
PROCESSED = r"corrected|adjusted|normali[sz]ed|harmoni[sz]ed"
# Roles whose columns are features only if `--features` names them.
NOT_BY_DEFAULT = ("time", "session", "site", "born", "apoe_allele")
DEMOGRAPHIC_NAMES = tuple(pattern for role in DEMOGRAPHIC_ROLES for pattern in ROLES[role])


def without_giveaways(
    tables: Sequence[Table], covariates: Mapping[str, Mapping[int, str]], events: bool
) -> list[Table]:
    """The tables, with each column kept out that is no measure by its name or role. `events` says a task uses those."""
    roles = {role for table in tables for role in table.roles}
    if not {"event", "event_time"} <= roles:
        # Either is no use without the other, and is judged by its name.
        tables = [table.with_roles(**dict.fromkeys(EVENT_ROLES)) for table in tables]
    judged = []
    for index, table in enumerate(tables):
        reasons = {name: why for name in table.free_columns if (why := _why_no_measure(table, name, "label" in roles))}
        own_covariates = (columns[index] for columns in covariates.values() if index in columns)
        reasons |= dict.fromkeys([*own_covariates, *table.roles_by_column(NOT_BY_DEFAULT)], "has another role")
        if not events:
            reasons |= dict.fromkeys(table.roles_by_column(EVENT_ROLES), EVENTS)
        # The layout's own reasons stand.
        judged.append(table.keeping_out_each(reasons | dict(table.kept_out)))
    return judged


def _why_no_measure(table: Table, column: str, labelled: bool) -> str | None:
    """What a column without a role is by its name, if that is no measure."""
    name = table.name_of(column)
    if IDENTIFIER.search(column) or (ROW_NUMBERS.fullmatch(key(column)) and _numbers_rows(table, column)):
        return IDS
    if name.startswith("meta_"):
        return "not a feature, by its name"
    for reason, words in WORDS.items():
        if says(name, words) and not (reason == RECORDS and says(name, PROCESSED)):
            return reason
    for reason, patterns in NAMES.items():
        if fits(name, patterns):
            return reason
    if says_date(name):
        return TIMES
    if _says_outcome(table, column, labelled):
        return None if known_modality(name) or says(name, NO_OUTCOME) else OUTCOMES
    if says(name, r"(last|latest|final|future)\b|(end|exit)$") and known_modality(name):
        return "measured at the end of follow-up"
    if _is_change_over_visits(table, column):
        return "a change over all visits, which tells of the later ones"
    return "more demographics" if fits(column, DEMOGRAPHIC_NAMES) and _repeats_a_role(table, column) else None


def _says_outcome(table: Table, column: str, labelled: bool) -> bool:
    name = table.name_of(column)
    if says(name, OUTCOME_WORDS) or (labelled and says(name, PATIENT_WORDS)):
        return True
    if not says(name, TWO_SENSES):
        return False
    return not says(name, QUANTITIES) or all(map(CODE.fullmatch, table.sheet.examples(column)))


def _is_change_over_visits(table: Table, column: str) -> bool:
    """Whether a column such as `MMSE_slope` has one value a subject, while `MMSE` has one a visit."""
    measure, changes = CHANGE.subn("", key(column))
    if not changes or not table.sheet.has(measure):
        return False
    own, whole = (table.text(name).groupby(table.rows["subject"]).nunique().max() for name in (column, measure))
    return bool(own == 1 < whole)


def _numbers_rows(table: Table, column: str) -> bool:
    """Whether a column with no name, or R's or pandas' name for one, holds row numbers."""
    is_first = column == next(iter(table.sheet.columns))
    counts = is_first and table.sheet.share(column, str.isdecimal) == 1 and table.sheet.text(column).is_unique
    return counts or key(column) not in ("", "x", "1", "index", "row")


def _repeats_a_role(table: Table, column: str) -> bool:
    """Whether a column with a demographic name says again what another says."""
    role = next(role for role in DEMOGRAPHIC_ROLES if fits(column, ROLES[role]))
    is_protein = role == "apoe4" and table.sheet.share(column, lambda text: coding.e4_count(text) is not None) < 0.5
    return role in table.roles and not is_protein
