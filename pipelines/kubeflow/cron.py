"""From the cron lines that people write to Kubeflow's, which start with seconds."""

import re

from polystyle.runtime.errors import UsageError

SHORTHANDS = {
    "@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *",
}  # fmt: skip
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
# Each field's name, its lowest and highest value, and the words for its values from the lowest up.
FIELDS: tuple[tuple[str, int, int, tuple[str, ...]], ...] = (
    ("second", 0, 59, ()),
    ("minute", 0, 59, ()),
    ("hour", 0, 23, ()),
    ("day", 1, 31, ()),
    ("month", 1, 12, MONTHS),
    ("weekday", 0, 7, DAYS),
)


def to_kubeflow(line: str) -> str:
    """Kubeflow's client checks nothing, and its server reads five fields as starting with seconds."""
    words = SHORTHANDS.get(line.strip().lower(), line).lower().split()
    if len(words) not in (5, 6):
        raise UsageError(
            f"'{line}' is no cron line. Write minute hour day month weekday, as in '0 3 * * *'."
        )
    words = ["0", *words][-6:]
    values = [_values(word, *field) for word, field in zip(words, FIELDS, strict=True)]
    if 7 in values[-1] and not words[-1].startswith("*"):  # to Kubeflow, Sunday is only 0
        words[-1] = ",".join(map(str, sorted({day % 7 for day in values[-1]})))
    return " ".join(words)


def from_kubeflow(line: str) -> str:
    return line.removeprefix("0 ") if len(line.split()) == 6 else line


def _values(word: str, name: str, lowest: int, highest: int, words: tuple[str, ...]) -> set[int]:
    def number(text: str) -> int:
        return (
            lowest + words.index(text) if text in words else int(text) if text.isdecimal() else -1
        )

    values: set[int] = set()
    for part in word.split(","):
        found = re.fullmatch(r"(?:\*|(\w{1,3})(?:-(\w{1,3}))?)(?:/([1-9][0-9]?))?", part, re.ASCII)
        first, last, step = found.groups() if found else ("?", None, None)
        start = number(first) if first else lowest
        stop = number(last) if last else highest if step or not first else start
        if not lowest <= start <= stop <= highest:
            raise UsageError(
                f"In the cron line, '{part}' is no {name}: they run from {lowest} to {highest}."
            )
        values.update(range(start, stop + 1, int(step or 1)))
    return values
