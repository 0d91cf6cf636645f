"""A layer that our own priors have and StyleGAN2 lacks."""

import torch
from torch import Tensor, nn

RANK = 8


class Leveller(nn.Module):
    """Takes a picture's overall colour out of its features, so that only later rows can set it.

    A large generator keeps colour in its fine rows by itself. In a small one the coarse rows decide
    how much of the picture is dark, and a style that is learned on one face fits no other.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.level = nn.Parameter(torch.zeros(channels))
        self.read = nn.Parameter(0.1 * torch.randn(channels, RANK))
        self.write = nn.Parameter(torch.zeros(RANK, channels))
        self.shift = nn.Parameter(torch.zeros(channels))

    def forward(self, x: Tensor, with_detail: bool) -> Tensor:
        """Features [B, C, H, W], each picture's moved to the same mean.

        With detail maps that would cost the copy its exactness, so only a few directions are levelled.
        """
        change = self.level - x.mean((2, 3))
        if with_detail:
            change = change @ self.read @ self.write + self.shift
        return x + change.to(x.dtype)[:, :, None, None]
