"""The one error that users are meant to see."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Something in the user's files or options is wrong. The message names the place and the fix."""


def require_extra(module: str, extra: str) -> ModuleType:
    """Import a module that only an extra installs."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f'This needs the {extra} extra ({error}). In the longmark folder, run: pip install ".[{extra}]"'
        ) from error
