"""What a small prior is made of, and the stages that train it."""

from dataclasses import dataclass, replace

from polystyle.model.networks.generator import GeneratorSpec

MINI = GeneratorSpec((192, 192, 128, 96, 96, 48, 16), w_dim=128, mapping_layers=4)


@dataclass(frozen=True)
class PriorPhase:
    name: str
    size: int  # side of the pictures drawn; small sizes learn the codes many times faster
    steps: int
    batch: int
    rate: float
    perceptual: float = 0  # weight of the VGG16 loss, beside 2 for the pixel error
    detail: float = 0  # share of each batch drawn with the detail path; the encoder is then frozen
    adversarial: float = 0  # its weight; a quarter of each batch is then drawn from random z
    finest: float = 0  # weight of the detail path's error in what half the size would hide
    fall: float = 0.6  # the share of the steps over which the rate falls to zero


@dataclass(frozen=True)
class Schedule:
    generator: GeneratorSpec = MINI
    discriminator: tuple[int, ...] = (128, 128, 128, 96, 64, 32, 16)
    encoder_width: int = 32
    detail_width: int = 48
    mapping_steps: int = 1500
    level_steps: int = 1000
    stages: tuple[PriorPhase, ...] = (
        PriorPhase("outline", size=32, steps=1000, batch=32, rate=0.02),
        PriorPhase("faces", size=64, steps=2400, batch=16, rate=0.015, perceptual=1),
        PriorPhase(
            "detail", size=256, steps=600, batch=4, rate=0.012, perceptual=1, detail=0.75, fall=0
        ),
        PriorPhase(
            "adversarial", 256, 3000, 4, rate=0.005, perceptual=1, detail=0.25, adversarial=0.05
        ),
        PriorPhase(
            "lines", 256, 600, 4, rate=0.007, perceptual=1, detail=0.5, adversarial=0.05, finest=25
        ),
    )

    def scaled(self, length: float, batch: int) -> "Schedule":
        """The same stages with `length` times the steps and `batch` times the batch size."""
        stages = tuple(
            replace(phase, steps=max(1, round(phase.steps * length)), batch=phase.batch * batch)
            for phase in self.stages
        )
        mapping_steps, level_steps = (
            max(1, round(steps * min(length, 4)))
            for steps in (self.mapping_steps, self.level_steps)
        )
        return replace(self, stages=stages, mapping_steps=mapping_steps, level_steps=level_steps)
