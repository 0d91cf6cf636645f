"""A blind two-way preference study between two rows: its page, its key, and the tally."""

import random
import secrets
from collections.abc import Sequence
from logging import getLogger
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel
from scipy.stats import binomtest, sem, t

from polystyle.components.evaluation.page import embedded
from polystyle.components.storage.outputs import output_folder
from polystyle.components.system.templating import render
from polystyle.experiments import results
from polystyle.experiments.results import Sample
from polystyle.model.io.manifests import read_json, write_json
from polystyle.runtime.errors import PolystyleError, UsageError
from polystyle.runtime.media import pictures

log = getLogger(__name__)
PAGE, KEY, LARGEST_PICTURE, LARGEST_ANSWER = "study.html", "key.json", 512, 100_000


class Answers(BaseModel):
    study: str
    participant: str
    choices: list[int]  # for each question, which of its two pictures


class StudyResult(NamedTuple):
    rows: list[str]
    people: int
    votes: list[int]  # for each row
    interval: tuple[float, float]  # at 95%, of the first row's share
    skipped: int


def write_study(bench: Path, rows: tuple[str, str], questions: int, out: Path) -> None:
    sample, finished = Sample.of(bench), {one.name: one for one in results.current(bench)}
    first, second = (results.by_name(finished, name) for name in rows)
    styles, faces = [style for style in first.scores if style in second.scores], list(sample.inputs)
    if first is second:
        raise UsageError("A study takes two different rows.")
    if questions > (most := len(styles) * len(faces)):
        raise UsageError(f"These rows have pictures for at most {most} questions.")
    if (out / KEY).exists():
        raise UsageError(f"{out} holds a study, whose answers need its key. Choose another --out.")
    chance = random.SystemRandom()  # a seed would give the key away
    chance.shuffle(styles)
    chance.shuffle(faces)
    # No style and no face comes twice until all have come.
    turns = [(s, (s + n) % len(faces)) for n in range(len(faces)) for s in range(len(styles))]
    name, shown, key = secrets.token_hex(4), [], []
    for style, face in ((styles[s], faces[f]) for s, f in turns[:questions]):
        order = chance.sample(rows, 2)
        drawn = (results.drawing(bench / results.ROWS / row, face, style) for row in order)
        files = (sample.inputs[face], sample.styles[style], *drawn)
        shown.append([embedded(pictures.read_picture(file), LARGEST_PICTURE) for file in files])
        key.append({"input": face, "style": style, "pictures": order})
    with output_folder(out, "study") as folder:
        (folder.staging / PAGE).write_text(
            render(__file__, PAGE, study=name, questions=shown), encoding="utf-8"
        )
        write_json({"study": name, "rows": rows, "questions": key}, folder.staging / KEY)
        folder.publish()


def tally(study: Path, given: Sequence[Path]) -> StudyResult:
    if not (study / KEY).is_file():
        raise UsageError(
            f"{study} has no {KEY}. Give the folder that `polystyle bench study` wrote."
        )
    key, people, skipped = read_json(study / KEY), dict[str, list[int]](), 0
    files = (
        file
        for path in given
        for file in (sorted(path.glob("[!.]*.json")) if path.is_dir() else [path])
    )
    for file in (file for file in files if file.resolve() != (study / KEY).resolve()):
        try:
            answers = _read_answers(file, key["study"], len(key["questions"]))
            if people.setdefault(answers.participant, answers.choices) != answers.choices:
                raise PolystyleError(
                    "the same person has answered otherwise in another file. Keep one."
                )
        except (PolystyleError, OSError) as error:
            log.error("%s: %s", file, error)
            skipped += 1
    if not people:
        raise PolystyleError("There are no answers to count.")
    chosen = [
        q["pictures"][c]
        for own in people.values()
        for q, c in zip(key["questions"], own, strict=True)
    ]
    votes = [chosen.count(row) for row in key["rows"]]
    shares = (np.array(chosen) == key["rows"][0]).reshape(len(people), -1).mean(1)
    return StudyResult(key["rows"], len(people), votes, _interval(votes, shares), skipped)


def _interval(votes: Sequence[int], shares: np.ndarray) -> tuple[float, float]:
    """A person's votes are not independent, so it spans Student's over people and Wilson's over votes."""
    wilson = binomtest(votes[0], sum(votes)).proportion_ci(method="wilson")
    reach = t.ppf(0.975, len(shares) - 1) * sem(shares) if len(shares) > 1 else 1
    low, high = min(wilson.low, shares.mean() - reach), max(wilson.high, shares.mean() + reach)
    return max(0, low), min(1, high)


def _read_answers(file: Path, study: str, questions: int) -> Answers:
    if file.stat().st_size > LARGEST_ANSWER:
        raise PolystyleError(
            f"it is over the limit of {LARGEST_ANSWER:,} bytes for a file of answers."
        )
    try:
        answers = Answers.model_validate(read_json(file))
    except (ValueError, RecursionError) as error:
        raise PolystyleError("it is no file of answers as the study's page saves them.") from error
    if answers.study != study:
        raise PolystyleError("it answers another study.")
    if len(answers.choices) != questions or not set(answers.choices) <= {0, 1}:
        raise PolystyleError(f"it does not hold one choice for each of the {questions} questions.")
    return answers
