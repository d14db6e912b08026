"""The command line: arguments, progress bars and messages."""

import atexit
import gc
import logging
import sys
from concurrent.futures import BrokenExecutor

from longmark.cli.app import app
from longmark.cli.screen import MessageHandler, tell
from longmark.errors import InputError
from longmark.garbage import only_young_collections


def main(arguments: list[str] | None = None) -> None:
    atexit.register(gc.freeze)  # the last search for garbage would add half a second to every command
    log, handler = logging.getLogger("longmark"), MessageHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    swallowed, usual_hook = [], sys.unraisablehook  # Ctrl-C in one of the compiler's callbacks, which then fails
    sys.unraisablehook = lambda lost: swallowed.append(lost) if _is_interrupt(lost.exc_value) else usual_hook(lost)
    try:
        with only_young_collections():
            app(arguments)
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except (MemoryError, BrokenExecutor):
        _fail("Out of memory, or a worker was killed. Use fewer --jobs, features or variants; finished folds are kept.")
    except BaseException as error:
        if not (_is_interrupt(error) or (swallowed and isinstance(error, Exception))):
            raise
        tell("Stopped. Finished work is kept: run the same command to resume.")
        sys.exit(130)
    finally:
        log.removeHandler(handler)
        sys.unraisablehook = usual_hook


def _is_interrupt(error: BaseException | None) -> bool:
    """Whether Ctrl-C is behind an error. While a library loads, it may come out as one of another kind."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _is_interrupt(error.__context__))


def _fail(message: str) -> None:
    tell(f"Error: {message}", style="red")
    sys.exit(1)
