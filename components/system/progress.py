"""Progress bars with a time estimate on a terminal, and occasional plain lines in a log."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from logging import INFO, getLogger

import rich.progress as bars

from polystyle.components.system.console import console
from polystyle.model.training.loop import Report

log = getLogger(__name__)
SECONDS_BETWEEN_LINES = 20
watchers: list[Callable[[str, int, int], None]] = []  # each is told a label, the done and the total


@contextmanager
def reporting(label: str) -> Iterator[Report]:
    columns = (
        bars.TextColumn("  {task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("left"),
    )
    live = console.is_terminal and log.isEnabledFor(INFO)
    with bars.Progress(
        *columns, console=console, transient=True, disable=not live, speed_estimate_period=120,
        refresh_per_second=2,
    ) as progress:  # fmt: skip
        task, last_line = progress.add_task(label, total=None), time.monotonic()
        progress.update(task, completed=0)

        def report(done: int, total: int, losses: Mapping[str, float]) -> None:
            nonlocal last_line
            progress.update(task, completed=done, total=total)
            for watcher in watchers:
                watcher(label, done, total)
            left = progress.tasks[0].time_remaining
            if not live and left and time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
                log.info(
                    "  %s: %d of %d, about %s left", label, done, total, timedelta(seconds=left)
                )
                last_line = time.monotonic()

        yield report


def track[Item](items: Sequence[Item], label: str) -> Iterator[Item]:
    return counted(items, len(items), label)


def counted[Item](items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    with reporting(label) as report:
        report(0, total, {})
        for done, item in enumerate(items, 1):
            yield item
            report(done, total, {})
