"""Pieces of messages, and the spelling by which names are compared."""

import re
from collections.abc import Iterable
from functools import lru_cache


def listed(items: Iterable[object], most: int = 5) -> str:
    """Items as in "a, b and c", or the first `most` of them and a count of the rest."""
    texts = [str(item) for item in items]
    if len(texts) > most:
        texts = [*texts[:most], f"{len(texts) - most:,} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def counted(count: int, noun: str) -> str:
    """A number and its noun, as in "1 subject" and "1,200 subjects"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


@lru_cache(maxsize=1 << 16)
def key(name: str) -> str:
    """A name without its case, spaces and punctuation, so that `DX_bl`, `DX.bl` and `dx bl` are one."""
    return re.sub(r"[\W_]+", "", name.casefold())
