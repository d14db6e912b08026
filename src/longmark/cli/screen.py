"""Messages, progress bars and tables. Users' text is never read as markup."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console

if TYPE_CHECKING:
    from longmark.validation.results import Results

_output = Console(markup=False, highlight=False, emoji=False)
_messages = Console(stderr=True, markup=False, highlight=False, emoji=False)
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str) -> None:
    _output.print(_printable(text, _output), soft_wrap=True)


def tell(text: str, style: str | None = None) -> None:
    _messages.print(_printable(text, _messages), style=style, soft_wrap=True)


class MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


@contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[int, int], None]]:
    """A bar from the first report on. In a log file, where nothing can be redrawn, a line every tenth."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeRemainingColumn

    columns = SpinnerColumn(), BarColumn(), MofNCompleteColumn(), unit, TimeRemainingColumn(elapsed_when_finished=True)
    with Progress(*columns, console=_messages, transient=True, disable=not _messages.is_terminal) as bar:
        task = bar.add_task(unit, total=None)

        def update(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            if not _messages.is_terminal and done and 10 * done // total > 10 * (done - 1) // total:
                tell(f"{done}/{total} {unit}")

        yield update


def show_summary(results: Results) -> None:
    """Each task's methods, with the headline metric, its interval and the next few metrics; then the verdict."""
    from longmark.report.kinds import KINDS
    from longmark.report.verdict import headline
    from longmark.validation.task_results import TaskResults

    for position, task in enumerate(results.plan.tasks):
        found, others = TaskResults(results, position), list(task.metrics)[1:5]
        rows, label = found.table("summary"), found.headline.label
        width, title = rows["method"].str.len().max() + 2, f"{label} (95% interval)"
        say(f"\n{task.name}\n{'method':{width}}  {title:22}  " + "  ".join(f"{name:>8}" for name in others))
        for _, row in rows.iterrows():
            score = f"{row[task.headline]:.3f} ({row['low']:.3f}-{row['high']:.3f})"
            withheld = () if found.beats_chance(row["method"]) else KINDS[task.kind].CALLS
            cells = (("-" if name in withheld else f"{row[name]:.3f}").rjust(max(len(name), 8)) for name in others)
            say(f"{row['method']:{width}}  {score:{max(len(title), 22)}}  " + "  ".join(cells))
        say(headline(found).replace("`", ""))
        for row in found.table("site_spread").query("method == @found.best").itertuples():
            say(f"{row.method} at {row.sites} held-out sites: {row.min:.3f} to {row.max:.3f}, SD {row.sd:.3f}")
        for row in found.table("added_value").query("contrast == 'added'").itertuples():
            whom = "" if row.among == "all" else f", in the {row.subjects:,} who had it"
            change = f"{row.difference:+.3f} ({row.low:+.3f} to {row.high:+.3f}), adjusted p {row.p_holm:.2g}"
            say(f"Adding {row.modality} to the reference{whom}: {label} {change}")


def show_validation(validation: dict[str, dict[str, float]]) -> None:
    first = next(iter(validation.values()))
    title = "Too optimistic to quote: the fit to its own" if first["trained_on"] else "External validation on"
    say(f"\n{title} {first['subjects']:,} {'training ' if first['trained_on'] else ''}subjects (95% interval)")
    width = max(map(len, validation))
    for metric, row in validation.items():
        interval = f" ({row['low']:.3f}-{row['high']:.3f})" if row["low"] <= row["high"] else ""
        say(f"{metric:{width}}  {row['value']:.3f}{interval}")


def _printable(text: str, console: Console) -> str:
    """Without control characters, and with escapes for what the console cannot encode."""
    return _CONTROL_CHARACTERS.sub("?", text).encode(console.encoding, "backslashreplace").decode(console.encoding)
