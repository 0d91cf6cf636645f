"""Training independent styles in several processes of this machine, which need not talk.

A step is too small to keep many threads busy: two cores do 1.4 times the work of one as threads, and
twice as processes.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile

import torch
from safetensors.torch import load

from polystyle.components.support.startup import collect_less
from polystyle.components.support.training_job import Job
from polystyle.model.finetune.loop import Trained, mean_history
from polystyle.model.finetune.task import stacked
from polystyle.model.finetune.team import ALONE
from polystyle.model.prior import Prior
from polystyle.model.tensor_files import serialize
from polystyle.model.training import Report

MOST_PROCESSES = 4  # each takes most of a gigabyte
CPU = torch.device("cpu")


@contextmanager
def threads_shared_out(job: Job) -> Iterator[int]:
    """Yields how many processes the job can use. Meanwhile this one has only its share of the threads."""
    threads = torch.get_num_threads()
    able = job.recipe.independent and job.device_type == "cpu"
    if not able or torch.distributed.is_initialized():
        yield 1
        return
    count = min(threads, job.references.styles, MOST_PROCESSES)
    torch.set_num_threads(threads // count)
    try:
        yield count
    finally:
        torch.set_num_threads(threads)


def train(job: Job, count: int, report: Report, checkpoint: Path) -> tuple[Prior, Trained]:
    """The first share is this process's, and the largest, as the others start later."""
    ends = (-(-job.references.styles * number // count) for number in range(count + 1))
    shares = [range(*pair) for pair in pairwise(ends)]
    own, *others = (
        (
            replace(job, references=job.references.only(share)),
            checkpoint.with_stem(f"{checkpoint.stem}-{share.start}to{share.stop}"),
        )
        for share in shares
    )
    with ExitStack() as stack:
        helpers = [_Helper(*other, stack) for other in others]
        prior, first = own[0].train(ALONE, CPU, report, own[1])
        parts = [first, *(helper.result(report) for helper in helpers)]
    styles, seconds = stacked([one.styles for one in parts]), max(one.seconds for one in parts)
    return prior, Trained(styles, mean_history(parts, shares), seconds)


class _Helper:
    def __init__(self, job: Job, checkpoint: Path, stack: ExitStack) -> None:
        self.job, self.checkpoint = job, checkpoint
        given, self.answer = (stack.enter_context(TemporaryFile()) for _ in range(2))  # noqa: SIM115
        given.write(job.to_bytes())
        given.seek(0)
        call = [sys.executable, "-P", "-m", __name__, str(checkpoint), str(os.getpid())]
        self.process = subprocess.Popen(
            call, stdin=given, stdout=self.answer, stderr=subprocess.DEVNULL,
            env=os.environ | {"OMP_NUM_THREADS": str(torch.get_num_threads())},
        )  # fmt: skip
        stack.enter_context(self.process)
        stack.callback(self.process.kill)

    def result(self, report: Report) -> Trained:
        if self.process.wait():  # its share goes on here, where a lasting fault will show
            return self.job.train(ALONE, CPU, report, self.checkpoint)[1]
        self.answer.seek(0)
        history, seconds = json.loads(self.answer.readline())
        return Trained(load(self.answer.read()), history, seconds)


def _help(checkpoint: Path, leader: int) -> None:
    def end_with_the_leader(*_: object) -> None:
        if os.getppid() != leader:
            sys.exit(1)

    job = Job.from_bytes(sys.stdin.buffer.read())
    styles, *rest = job.train(ALONE, CPU, end_with_the_leader, checkpoint)[1]
    sys.stdout.buffer.write(json.dumps(rest).encode() + b"\n" + serialize(styles))


if __name__ == "__main__":
    collect_less()
    _help(Path(sys.argv[1]), int(sys.argv[2]))
