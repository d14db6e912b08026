"""ADNI's ids: the PTID `000_S_1901` is site 000's subject with the RID 1901."""

import re

# Also as Clinica spells it, sub-ADNI000S1901.
PTID = re.compile(r"(?:(?:sub-)?adni)?(?P<site>\d{3})_?s_?(?P<rid>\d{4,5})", re.IGNORECASE)


def rid_of(text: str) -> str | None:
    """The RID in a PTID, or None if the text is no PTID."""
    return str(int(match["rid"])) if (match := PTID.fullmatch(text)) else None


def site_of(text: str) -> str | None:
    """The site in a PTID, or None if the text is no PTID."""
    return match["site"] if (match := PTID.fullmatch(text)) else None
