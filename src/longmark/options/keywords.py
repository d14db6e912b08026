"""The options as keywords of the public functions: listed in their help, and refused if misspelt."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from difflib import get_close_matches
from functools import wraps
from inspect import cleandoc, signature
from typing import Any, TypeVar, cast

from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.options.study import StudyOptions, TrainingOptions

Function = TypeVar("Function", bound=Callable[..., Any])


def names_of(*groups: Any) -> list[str]:
    """The options of these records."""
    return [field.name for group in groups for field in fields(group)]


def refuse_unknown(names: Iterable[str], known: list[str], place: object) -> None:
    """Raise an InputError for the first name that is not known."""
    for name in names:
        if name not in known:
            advice = "".join(f" Did you mean {match}?" for match in get_close_matches(name.lower(), known, 1))
            raise InputError(f"{place}: {name} is not an option.{advice}")


def known_keywords(*groups: Any) -> Callable[[Function], Function]:
    """A decorator that allows only a function's own parameters and these groups' options."""

    def decorate(function: Function) -> Function:
        own = [one.name for one in signature(function).parameters.values() if one.kind != one.VAR_KEYWORD]
        known = [*own, *names_of(*groups), *(["modalities"] if groups else [])]

        @wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            refuse_unknown(keywords, known, function.__name__)
            return function(*arguments, **keywords)

        return cast(Function, checked)

    return decorate


def with_options(*groups: type) -> Callable[[Function], Function]:
    """List these groups' options in a function's docstring, and refuse keywords that are no option at all."""

    def document(function: Function) -> Function:
        options = (cleandoc(group.__doc__ or "").partition("----------\n")[2] for group in groups)
        function.__doc__ = "\n".join(
            [cleandoc(function.__doc__ or ""), "\nOther Parameters\n----------------", *options]
        )
        return known_keywords(ReadOptions, TrainingOptions, StudyOptions)(function)

    return document
