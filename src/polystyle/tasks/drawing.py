"""Opening a model for the engine to draw with."""

from pathlib import Path

from polystyle.components.config.settings import Settings
from polystyle.components.media.finders import framer_for
from polystyle.components.registry import model_folders
from polystyle.components.system.progress import counted
from polystyle.model.stylizer import Stylizer
from polystyle.model.torch_networks import TorchNetworks
from polystyle.runtime import graphs
from polystyle.runtime.engine import Engine

SETTINGS = ("device", "align", "validate.min_size")  # all that drawing reads


def engine_for(stylizer: Stylizer, settings: Settings) -> Engine:
    networks = TorchNetworks(stylizer.to(settings.torch_device))
    engine = Engine(
        networks, framer_for(settings.align, stylizer.prior), settings.validation.min_size
    )
    engine.progress = counted
    return engine


def open_engine(address: str, settings: Settings) -> Engine:
    """An export's folder is drawn by its graphs. Any other model is drawn by PyTorch, with no tracing."""
    if not (Path(address) / graphs.MANIFEST).is_file():
        return engine_for(model_folders.load(address), settings)
    align, least = settings.align, settings.validation.min_size
    engine = graphs.open_export(Path(address), align.finder, least, gpu=settings.device != "cpu")
    engine.framer.aligned, engine.progress = align.aligned, counted
    return engine
