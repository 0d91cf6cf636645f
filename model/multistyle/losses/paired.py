"""The paired loss, which is the paper's: a reference's mixed code must draw the reference."""

from abc import ABC, abstractmethod

from torch import Tensor

from polystyle.model.multistyle.task import Task


class PairedTerm(ABC):
    in_register = True  # else it can judge a drawing of any face

    def __init__(self, task: Task) -> None:
        self.task = task

    @abstractmethod
    def describe(self, picture: Tensor) -> list[Tensor]:
        """Of a picture [1, 3, H, W] in -1..1, or a part of one. A reference's may be kept."""

    @abstractmethod
    def distance(self, found: list[Tensor], wanted: list[Tensor]) -> Tensor: ...
