"""ADNI's ids: a PTID is a three-digit site and the subject's RID."""

import re

# 000_S_1901, or Clinica's sub-ADNI000S1901.
PTID = re.compile(r"(?:(?:sub-)?adni)?(\d{3})_?s_?(\d{4,5})", re.IGNORECASE)


def ptid_of(text: str) -> str | None:
    """A PTID in ADNI's own spelling, or None for any other text."""
    return f"{match[1]}_S_{int(match[2]):04}" if (match := PTID.fullmatch(text)) else None


def rid_of(text: str) -> str | None:
    """The RID in a PTID, without leading zeros, or None for any other text."""
    return str(int(match[2])) if (match := PTID.fullmatch(text)) else None
