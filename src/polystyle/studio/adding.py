"""The tab that learns a style from a painting."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import gradio as gr
from PIL import Image, ImageDraw

from polystyle.components.training import strokes
from polystyle.runtime.errors import UsageError
from polystyle.runtime.faces import framing, landmarks
from polystyle.runtime.faces.frame import Frame
from polystyle.runtime.media import pictures
from polystyle.studio.session import StudioSession, note, note_of, told
from polystyle.studio.training_process import TrainingProcess
from polystyle.tasks import library

LONGEST_SIDE, SHOWN_SIDE, LARGEST_CROP = 3072, 768, 1280
CLICKS = (
    "Click the middle of one eye.",
    "Click the other eye, or where it is hidden. A side view makes a poor style.",
    "Click the middle of the mouth.",
)
READY = (
    "This is the crop that it will learn from. If it is wrong, click the eyes and then the mouth."
)


@dataclass
class Upload:
    picture: Image.Image
    frame: Frame | None
    clicks: list[complex] = field(default_factory=list)

    @property
    def scale(self) -> float:
        return SHOWN_SIDE / max(self.picture.size)

    def marked(self) -> Image.Image:
        shown = self.picture.resize(
            [max(1, round(side * self.scale)) for side in self.picture.size]
        )
        pen = ImageDraw.Draw(shown)
        if self.frame:
            pen.polygon((self.frame.quad * self.scale).flatten().tolist(), outline="lime", width=3)
        for click in self.clicks:
            pen.circle((click.real * self.scale, click.imag * self.scale), 7, "lime", "black")
        return shown


class AddingTab:
    def __init__(self, session: StudioSession) -> None:
        self.session, self.busy, painting = session, Lock(), gr.State()
        self.training: TrainingProcess | None = None
        upload = gr.File(
            label="A painting, drawing or print of a face", height=130, elem_id="painting"
        )
        self.said = gr.HTML(elem_id="adding")
        with gr.Row(visible=False) as found:
            whole = gr.Image(
                label="The painting", interactive=False, buttons=[], height=420, elem_id="whole"
            )
            with gr.Column(min_width=300):
                crop = gr.Image(
                    label="Its crop", interactive=False, buttons=[], height=256, elem_id="crop"
                )
                name = gr.Textbox(label="The style's name", max_lines=1)
                self.add = gr.Button("Add this style", variant="primary")
                self.cancel = gr.Button("Cancel", variant="stop", visible=False)
                self.bar = gr.HTML(elem_id="progress")
        previews = gr.Gallery(
            label="A preview, before any training", columns=3, interactive=False, buttons=[], height="auto",
            visible=False, elem_id="previews",
        )  # fmt: skip
        view = [painting, whole, crop, self.said, self.add]
        for framed in (
            upload.change(self._take, upload, [*view, name, found]),
            whole.select(
                self._click, painting, view, show_progress="hidden", trigger_mode="multiple"
            ),
        ):
            framed.then(
                self._preview,
                painting,
                previews,
                show_progress="hidden",
                trigger_mode="always_last",
            )
        self.add.click(
            self._learn, [painting, name], [self.bar, self.add, self.cancel], show_progress="hidden",
            concurrency_limit=None,
        )  # fmt: skip
        self.cancel.click(lambda: self.training and self.training.cancel())

    def _take(self, file: str | None) -> tuple[Any, ...]:
        nothing = (None, None, None, "", gr.skip(), "", gr.update(visible=False))
        if not file:
            return nothing
        try:
            with told():
                picture = pictures.read_picture(Path(file))
        except gr.Error as error:
            return *nothing[:3], note_of(error), *nothing[4:]
        picture.thumbnail((LONGEST_SIDE,) * 2, Image.Resampling.LANCZOS)
        painting = Upload(picture, next(iter(self.session.frames(picture)), None))
        said = READY if painting.frame else f"No face was found. {CLICKS[0]}"
        return *self._view(painting, said), Path(file).stem, gr.update(visible=True)

    def _click(self, painting: Upload, where: gr.SelectData) -> tuple[Any, ...]:
        painting.clicks = [
            *painting.clicks[: len(painting.clicks) % 3],
            complex(*where.index) / painting.scale,
        ]
        painting.frame = None
        if len(painting.clicks) < len(CLICKS):
            return self._view(painting, CLICKS[len(painting.clicks)])
        painting.frame = landmarks.frame_of(*painting.clicks)
        return self._view(painting, READY if painting.frame else f"Those mark no face. {CLICKS[0]}")

    def _view(self, painting: Upload, said: str) -> tuple[Any, ...]:
        crop = self._crop(painting) if painting.frame else None
        return painting, painting.marked(), crop, note(said), gr.update(interactive=bool(crop))

    @cached_property
    def previewer(self) -> strokes.Previewer:
        return strokes.Previewer(self.session.settings.torch_device)

    def _preview(self, painting: Upload | None) -> Iterator[Any]:
        yield gr.update(value=None, visible=False)
        if painting and painting.frame and self.session.stylizer.references:
            with told():
                reference, shown = self.previewer.analyse(painting.picture, painting.frame), []
                for picture in self.previewer.pictures(reference):
                    shown.append(picture)
                    yield gr.update(value=shown, visible=True)

    def _crop(self, painting: Upload) -> Image.Image:
        assert painting.frame is not None
        return framing.cut_for(self.session.stylizer.prior, painting.picture, painting.frame)

    def _learn(self, painting: Upload, name: str) -> Iterator[tuple[Any, ...]]:
        def shown(text: str, working: bool) -> tuple[Any, ...]:
            return text, gr.update(visible=not working), gr.update(visible=working)

        if not self.busy.acquire(blocking=False):
            yield shown(note("Another style is being learned. Wait for it."), False)
            return
        try:
            with told(), TemporaryDirectory() as scratch:
                session, name = self.session, library.checked_name(name, self.session.stylizer)
                session.stylizer.require_unfused("learn further styles")
                if not painting.frame or painting.frame.side < session.settings.validation.min_size:
                    raise UsageError("The face is too small to learn from. Use a larger copy.")
                face, crop = Path(scratch) / f"{name}.png", self._crop(painting)
                if session.stylizer.references:  # its strokes need all the detail that it has
                    crop = framing.cut(
                        painting.picture,
                        painting.frame,
                        min(round(painting.frame.side), LARGEST_CROP),
                    )
                crop.save(face, compress_level=1)
                self.training = TrainingProcess(
                    face, session.address, session.next_folder, session.settings
                )
                yield shown(_bar(None), True)
                yield from (shown(_bar(share), True) for share in self.training.progress())
                session.open()
            done = (
                f"Added {name}. It is on the Draw tab, and the model is saved as {session.address}."
            )
            said = note(done if name in session.stylizer.names else "Cancelled. Nothing was added.")
        except gr.Error as error:
            said = note_of(error)
        finally:
            self.busy.release()
        yield shown(said, False)


def _bar(share: float | None) -> str:
    if share is None:
        return '<progress value="0"></progress><p class="note">Getting ready…</p>'
    return f'<progress value="{share:.3f}"></progress><p class="note">Learning: {share:.0%}</p>'
