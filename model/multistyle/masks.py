"""Which rows of a reference's code style mixing replaces."""

import re

from polystyle.model.networks.generator import FIRST_FINE_S_ROW, Generator

NAMES = ("m1", "m2", "jojogan", "colour")
_OWN = re.compile(r"(s|w\+?):((?:\d{1,3}(?:-\d{0,3})?,?){1,64})")


def random_rows(mask: str, size: int) -> list[int]:
    """The S rows that a mask names. Raises ValueError, with the cause, if this generator has none such."""
    text, count = "".join(mask.lower().split()), Generator.rows_up_to(size)
    w_rows = Generator.w_row(count - 1) + 1
    # Generators under 64 px have no fine rows, so their last two stand in.
    fine = list(range(min(FIRST_FINE_S_ROW, count - 2), count))
    if text in ("m1", "m2"):
        return sorted({*fine, *(row for row in (4, 6) if text == "m2" and row < count)})
    if text == "jojogan":
        return _reading({*range(min(7, w_rows - 2), w_rows)}, count)
    if text in ("colour", "color"):
        return _reading({9, 11, *range(w_rows - 3, w_rows)}, count)
    if not (own := _OWN.fullmatch(text)):
        raise ValueError(f"give {', '.join(NAMES)}, or rows such as s:4,6,12- or w:7-13")
    last, rows = (count if own[1] == "s" else w_rows) - 1, set[int]()
    for part in filter(None, own[2].split(",")):
        first, dash, end = part.partition("-")
        span = (
            range(int(first), int(end or (last if dash else first)) + 1) if "-" not in end else []
        )
        if not span or span[-1] > last:
            raise ValueError(
                f"'{part}' is not within this prior's rows, which run from 0 to {last}"
            )
        rows.update(span)
    chosen = sorted(rows) if own[1] == "s" else _reading(rows, count)
    if len(chosen) == count:
        raise ValueError("it would keep nothing of the reference's code")
    return chosen


def splits_a_w_row(rows: list[int], size: int) -> bool:
    """Whether the mask exists only in S, because it parts two layers that read one W+ row."""
    read = {Generator.w_row(row) for row in rows}
    return _reading(read, Generator.rows_up_to(size)) != rows


def _reading(w_rows: set[int], count: int) -> list[int]:
    return [row for row in range(count) if Generator.w_row(row) in w_rows]
