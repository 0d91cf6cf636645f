"""Training independent styles in several processes of this machine, which need not talk.

A step is too small to keep many threads busy: two cores do 1.4 times the work of one as threads, and
twice as processes.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import torch

from polystyle.components.system.processes import Helper, HelperDied
from polystyle.components.training.job import TrainingJob
from polystyle.model.multistyle.loop import Trained, mean_history
from polystyle.model.multistyle.task import stacked
from polystyle.model.prior import Prior
from polystyle.model.training.checkpoints import part_of
from polystyle.model.training.loop import Report
from polystyle.model.training.process_group import ALONE

MOST_WORKERS = 4  # each takes most of a gigabyte
CPU = torch.device("cpu")


@contextmanager
def threads_shared_out(job: TrainingJob, kept: int = 0) -> Iterator[int]:
    """Yields how many workers the job can use. Meanwhile this one has only its share of the threads.

    Their number shows in the last bits, so each has as many as if the `kept` styles were trained too.
    """
    threads = torch.get_num_threads()
    able = job.recipe.independent and job.device_type == "cpu"
    if not able or torch.distributed.is_initialized():
        yield 1
        return
    count = min(threads, job.references.styles + kept, MOST_WORKERS)
    torch.set_num_threads(threads // count)
    try:
        yield min(count, job.references.styles)
    finally:
        torch.set_num_threads(threads)


def train(job: TrainingJob, count: int, report: Report, checkpoint: Path) -> tuple[Prior, Trained]:
    """The first share is this process's, and the largest, as the others start later."""
    ends = (-(-job.references.styles * number // count) for number in range(count + 1))
    shares = [range(*pair) for pair in pairwise(ends)]
    jobs = [replace(job, references=job.references.only(share)) for share in shares]
    files = [part_of(checkpoint, f"{share.start}to{share.stop}") for share in shares]
    with ExitStack() as stack:
        helpers = [
            stack.enter_context(Helper(_train_share, *share, threads=torch.get_num_threads()))
            for share in zip(jobs[1:], files[1:], strict=True)
        ]
        prior, *parts = jobs[0].train(ALONE, CPU, report, files[0])
        for helper, own, file in zip(helpers, jobs[1:], files[1:], strict=True):
            try:
                parts.append(helper.result())
            except HelperDied:  # its share goes on here, where a lasting fault will show
                parts.append(_train_share(own, file, report))
    styles, seconds = stacked([one.styles for one in parts]), max(one.seconds for one in parts)
    return prior, Trained(styles, mean_history(parts, shares), seconds)


def _train_share(job: TrainingJob, checkpoint: Path, report: Report = lambda *_: None) -> Trained:
    return job.train(ALONE, CPU, report, checkpoint)[1]
