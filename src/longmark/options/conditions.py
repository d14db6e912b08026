"""The grammar of `--where`. Its text becomes a tree of comparisons, and never code."""

from __future__ import annotations

import re
from typing import NamedTuple, NoReturn

from longmark.errors import InputError

OPERATORS = ("==", "!=", "<", "<=", ">", ">=")
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
SYNONYMS = {"=": "==", "<>": "!=", "&": "and", "&&": "and", "|": "or", "||": "or", "~": "not", "[": "(", "]": ")"}
KEYWORDS = ("and", "or", "not", "in", "is")
MAX_DEPTH = 30

_TOKEN = re.compile(
    r"""\s*(?: '(?P<text>[^']*)' | "(?P<quoted>[^"]*)" | `(?P<column>[^`]+)` | (?P<word>[\w.+-]+)
    | (?P<sign>[<>=!]=|<>|&&|\|\||[<>=&|~,()\[\]]) | (?P<other>\S) )""",
    re.VERBOSE,
)
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")


class Comparison(NamedTuple):
    """A column against a value, by one of OPERATORS; or whether it is "missing"."""

    column: str
    operator: str
    value: str = ""


class Clause(NamedTuple):
    """The "and", "or" or "not" of some conditions."""

    operator: str
    parts: tuple[Comparison | Clause, ...]


Condition = Comparison | Clause


def parse_condition(text: str) -> Condition:
    """The tree of a condition such as `60 <= age < 80 and site in (A, B)`."""
    parser = _Parser(text)
    condition = parser.clause("or", 0)
    parser.expect("end")
    return condition


def columns_in(condition: Condition) -> list[str]:
    """The columns that a condition compares."""
    if isinstance(condition, Comparison):
        return [condition.column]
    return [column for part in condition.parts for column in columns_in(part)]


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


class _Token(NamedTuple):
    kind: str  # "name", "value", "end", "other", or the sign or keyword itself
    text: str


def _token(match: re.Match[str]) -> _Token:
    group = str(match.lastgroup)
    text = match[group]
    if group == "sign" or (group == "word" and text.lower() in KEYWORDS):
        return _Token(SYNONYMS.get(text, text.lower()), text)
    kinds = {"word": "value" if is_number(text) else "name", "column": "name", "other": "other"}
    return _Token(kinds.get(group, "value"), text)


class _Parser:
    """Recursive descent: an "or" of "and"s of terms. `tokens` holds those not yet read, the next one last."""

    def __init__(self, text: str) -> None:
        self.tokens = [*map(_token, _TOKEN.finditer(text.strip())), _Token("end", "")][::-1]

    @property
    def next(self) -> _Token:
        return self.tokens[-1]

    def accept(self, *kinds: str) -> _Token | None:
        return self.tokens.pop() if self.next.kind in kinds else None

    def expect(self, *kinds: str) -> _Token:
        return self.accept(*kinds) or self.refuse()

    def refuse(self) -> NoReturn:
        fault = "ends too soon" if self.next.kind == "end" else f"cannot have {self.next.text[:40]!r} there"
        raise InputError(
            f"--where {fault}. Compare a column with a value, as in: age >= 60 and site in (A, B). Put text that has "
            "spaces or signs in quotes, and such a column in `backticks`."
        )

    def clause(self, operator: str, depth: int) -> Condition:
        parts: list[Condition] = []
        while not parts or self.accept(operator):
            parts.append(self.clause("and", depth) if operator == "or" else self.term(depth))
        return Clause(operator, tuple(parts))

    def term(self, depth: int) -> Condition:
        if depth > MAX_DEPTH:
            raise InputError(f"--where is nested more than {MAX_DEPTH} deep. Simplify it.")
        if self.accept("not"):
            return Clause("not", (self.term(depth + 1),))
        if self.accept("("):
            inner = self.clause("or", depth + 1)
            self.expect(")")
            return inner
        if not (value := self.accept("value")):
            return self.comparison(self.expect("name").text)
        # The value comes first, as in `60 <= age`, which may go on: `< 80`.
        operator, column = self.expect(*OPERATORS).kind, self.expect("name").text
        chained = [self.comparison(column)] if self.next.kind in MIRRORED else []
        return Clause("and", (Comparison(column, MIRRORED.get(operator, operator), value.text), *chained))

    def comparison(self, column: str) -> Condition:
        """What follows a column: an operator and a value, `is [not] missing`, or `[not] in (...)`."""
        if sign := self.accept(*OPERATORS):
            return Comparison(column, sign.kind, self.expect("name", "value").text)
        asks_missing, negated = self.accept("is"), self.accept("not")
        parts: list[Condition] = []
        if asks_missing:
            if self.next.text.lower() != "missing":
                self.refuse()
            self.expect("name")
            parts.append(Comparison(column, "missing"))
        else:
            self.expect("in")
            self.expect("(")
            while not parts or self.accept(","):
                parts.append(Comparison(column, "==", self.expect("name", "value").text))
            self.expect(")")
        either = Clause("or", tuple(parts))
        return Clause("not", (either,)) if negated else either
