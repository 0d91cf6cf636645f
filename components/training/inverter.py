"""Finding an aligned picture's code, by the method that the settings name."""

from PIL import Image
from torch import Tensor

from polystyle.components.config.settings import InvertSettings
from polystyle.components.system.progress import reporting
from polystyle.components.training import loss_networks
from polystyle.model.backbone import Backbone
from polystyle.model.io.tensor_files import nest, numbered, serialize
from polystyle.model.latent import inversion
from polystyle.model.ops.pixels import batch_of, to_pillow
from polystyle.model.weights import records
from polystyle.runtime.media import pictures


class Inverter:
    def __init__(
        self, backbone: Backbone, settings: InvertSettings, image_encoder: str, refine: bool = False
    ) -> None:
        self.backbone, self.settings, self.refine = backbone, settings, refine
        self.device, searching = backbone.generator.device, settings.method == "search"
        if refine or settings.method != "encoder":
            self.vgg = loss_networks.vgg(records.VGG16, self.device)
        encoders = (
            loss_networks.image_encoders(image_encoder, both_clips=False) if searching else []
        )
        self.embedder = loss_networks.embedder(encoders, self.device)

    def code(self, picture: Tensor) -> Tensor:
        """W+ for an aligned picture [1, 3, size, size] in -1..1."""
        generator, steps = self.backbone.generator, self.settings.steps
        if self.settings.method == "encoder":
            return self.backbone.encoder(picture)
        with reporting("optimising a code") as report:
            if self.embedder:
                return inversion.search(generator, self.vgg, self.embedder, picture, steps, report)
            return inversion.optimise(generator, self.vgg, picture, steps, report)

    def files(self, face: Image.Image, detail: bool = True) -> dict[str, bytes]:
        """An aligned face's reconstruction and its codes (`w_plus`, `s.00`, ...), by file suffix."""
        generator, picture = (
            self.backbone.generator,
            batch_of(face).to(self.device),
        )
        w_plus, path = self.code(picture), self.backbone.detail
        # An optimised code was found without the detail path.
        maps = path(picture) if path and detail and self.settings.method == "encoder" else {}
        if self.refine:
            w_plus = inversion.refine(generator, self.vgg, picture, w_plus, maps)
        drawn = generator(w_plus, maps)[0]
        codes = {
            "w_plus": w_plus[0],
            **nest({"s": numbered([row[0] for row in generator.to_s(w_plus)])}),
        }
        return {".png": pictures.png_bytes(to_pillow(drawn)), ".safetensors": serialize(codes)}
