"""Failures that a user can act on. Each message names the cause and the remedy."""


class PolystyleError(Exception):
    """Something could not be done. The command line exits with status 1."""


class UsageError(PolystyleError):
    """The call itself was wrong. The command line exits with status 2."""


class UnknownStyle(UsageError):
    """A name that is none of the model's styles, and no blend of them."""


class PictureError(PolystyleError):
    """One picture cannot be used. Others in its batch still can."""


class NoFaceError(PictureError):
    """A good picture in which no face was found."""


class TooLarge(PictureError):
    """A picture with more pixels or faces than are allowed, or than fit in memory."""


class WeightsUnavailable(PolystyleError):
    """Weights are not on this machine and could not be downloaded."""


class LossNotFinite(PolystyleError):
    """Training has diverged, and its weights are worthless."""
