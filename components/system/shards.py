"""Dividing a step's work. Shards write different files, so their folders can simply be merged."""

from collections.abc import Iterable
from typing import NamedTuple


class Shard(NamedTuple):
    number: int  # from 0
    total: int

    def take[Item](self, items: Iterable[Item]) -> list[Item]:
        return list(items)[self.number :: self.total]


WHOLE = Shard(0, 1)
