"""A prior's head start: a generator tuned to many styles, and those styles, for new ones to start from."""

from copy import deepcopy
from dataclasses import replace

from torch import Tensor

from polystyle.model.backbone import Backbone
from polystyle.model.io.tensor_files import group, nest
from polystyle.model.networks.generator import Generator
from polystyle.model.pretraining.prior import rescaling
from polystyle.model.prior import Prior
from polystyle.model.stylizer import Stylizer
from polystyle.runtime.errors import UsageError

MOST_STYLES = 48  # each new style is compared with them all


def primed(prior: Prior, model: Stylizer) -> Prior:
    """The prior, with a model that was trained on it as its head start."""
    model.require_unfused("be a head start")
    plain, generator = group(model.backbone.editing, "plain"), deepcopy(prior.backbone.generator)
    rescaling.without_outliers(generator)
    if not _holds(generator, plain):
        raise UsageError(
            f"That model was not trained on the prior {prior.card.name} with the likeness recipe."
        )
    rows, tuned = model.bank[:MOST_STYLES], model.backbone.generator.state_dict()
    styles = {key: value for key, value in model.named(rows).items() if key != "shape"}
    start = nest({"generator": {key: tuned[key] for key in plain}, "styles": styles})
    origin = prior.card.origin | {"head_start": model.names[:MOST_STYLES]}
    return replace(
        prior,
        card=replace(prior.card, origin=origin),
        head_start={key: value.half().float() for key, value in start.items()},
    )


def begin(prior: Prior) -> Stylizer | None:
    """Makes the prior's generator ready for `likeness`, and returns the styles that it has learned."""
    backbone = prior.backbone
    rescaling.without_outliers(backbone.generator)
    backbone.remember_plain_weights()
    backbone.generator.load_state_dict(group(prior.head_start, "generator"), strict=False)
    return for_generator_of(backbone, prior)


def for_generator_of(backbone: Backbone, prior: Prior) -> Stylizer | None:
    """The head start's styles, if this generator is still the one that they were learned with."""
    if not _holds(backbone.generator, group(prior.head_start, "generator")):
        return None
    names, styles = prior.card.origin["head_start"], group(prior.head_start, "styles")
    return Stylizer(backbone, prior.card, names, styles).to(backbone.generator.device)


def _holds(generator: Generator, weights: dict[str, Tensor]) -> bool:
    own = generator.state_dict()
    return bool(weights) and all(
        key in own and own[key].shape == value.shape and own[key].cpu().allclose(value, 1e-4)
        for key, value in weights.items()
    )
