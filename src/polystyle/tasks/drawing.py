"""Opening a model for the engine to draw with."""

from pathlib import Path
from typing import Any

from polystyle.components.config.settings import Settings
from polystyle.components.media.finders import framer_for
from polystyle.components.registry import model_folders
from polystyle.components.system.progress import counted
from polystyle.model.bundled_networks import completed
from polystyle.model.stylizer import Stylizer
from polystyle.model.torch_networks import TorchNetworks
from polystyle.runtime import graphs
from polystyle.runtime.engine import Engine

SETTINGS = ("device", "align", "validate.min_size")  # all that drawing reads


def engine_for(stylizer: Stylizer, settings: Settings) -> Engine:
    stylizer = completed(stylizer.to(settings.torch_device))
    framer = framer_for(settings.align, stylizer)
    engine = Engine(TorchNetworks(stylizer), framer, settings.validation.min_size)
    engine.progress = counted
    return engine


def for_an_export(settings: Settings) -> dict[str, Any]:
    """As `open_export` takes them."""
    return {
        **settings.align.model_dump(),
        "min_size": settings.validation.min_size,
        "gpu": settings.device != "cpu",
    }


def open_engine(address: str, settings: Settings) -> Engine:
    """An export's folder is drawn by its graphs. Any other model is drawn by PyTorch, with no tracing."""
    if not (Path(address) / graphs.MANIFEST).is_file():
        return engine_for(model_folders.load(address), settings)
    engine = graphs.open_export(Path(address), **for_an_export(settings))
    engine.progress = counted
    return engine
