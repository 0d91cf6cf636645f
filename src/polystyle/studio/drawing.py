"""The tab that draws a photo."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import gradio as gr
from PIL import Image

from polystyle.runtime.drawing.stills import describe
from polystyle.runtime.engine import numbered
from polystyle.runtime.errors import PictureError, UsageError
from polystyle.runtime.faces.frame import Frame
from polystyle.runtime.media import pictures
from polystyle.runtime.media.files import write_whole
from polystyle.runtime.request import (
    LARGEST,
    TIGHTEST,
    WIDEST,
    DrawingRequest,
    named_regions,
)
from polystyle.studio.session import StudioSession, note, note_of, told

LONGEST_SIDE, SHOWN_AT_ONCE = 2048, 6
LONGEST_NAME = 40  # of a style in a download's name, which has room for 255 bytes
# Gradio would drop a photo that comes while the last is being drawn.
EACH_TIME: dict[str, Any] = {"trigger_mode": "multiple", "show_progress": "hidden"}
PARTS: dict[str, dict[str, Any]] = {
    "The face": {},
    "Every face in place": {"whole": True},
    "The whole picture": {"whole": True, "scene": True},
}


SIZES = [("The usual", 0), *((f"{side} px", side) for side in (256, 512, 1024, LARGEST))]
BACKGROUNDS: dict[str, dict[str, Any]] = {
    "The usual": {},
    "The photo's": {"keep_background": True},
    "Transparent": {"transparent": True},
}
SHAPES = [("The usual", -1), ("The person's", 0), ("The reference's", 1)]


class Photo(NamedTuple):
    picture: Image.Image
    frames: dict[int, Frame]  # by their numbers from the left
    name: str


class DrawingTab:
    def __init__(self, session: StudioSession, scratch: Path) -> None:
        self.session, self.scratch, self.photo = session, scratch.resolve(), gr.State()
        self.offered = list[str]()
        with gr.Row():
            with gr.Column(min_width=300):
                upload = gr.Image(
                    label="Your photo", type="filepath", image_mode=None, sources=["upload", "clipboard"],
                    height=320, buttons=[], elem_id="photo",
                )  # fmt: skip
            with gr.Column(min_width=300):
                self.result = gr.Image(
                    label="Result", interactive=False, height=320, buttons=[], elem_id="result"
                )
                self.download = gr.DownloadButton("Download", variant="primary", interactive=False)
                self.said, self.faces = gr.HTML(elem_id="drawing"), gr.HTML(elem_id="faces")
            with gr.Column(min_width=300):
                self.style = gr.Dropdown(label="Style", filterable=False)
                self.part = gr.Radio(list(PARTS), value=next(iter(PARTS)), label="Draw")
                self.strength = _slider("Strength", 1, 1)
                self.likeness = _slider("Likeness", 2, 1)
                self.own_colours = _slider(
                    "The photo's own colours",
                    1,
                    DrawingRequest().controls(bool(session.stylizer.references))["keep_colour"],
                )
                self.structure = _slider("The first teacher's structure", 1, 0.5)
                self.colour = _slider("The second teacher's colour", 1, 1)
                self.share = _slider("Blend", 1, 0)
                self.other = gr.Dropdown(label="The style to blend in", filterable=False)
        with gr.Accordion("Size, format and more", open=False), gr.Row():
            self.more = [
                gr.Dropdown(SIZES, value=0, label="Size", filterable=False),
                gr.Dropdown(["png", "jpg", "webp"], label="Format", filterable=False),
                gr.Dropdown(list(BACKGROUNDS), label="Background", filterable=False),
                gr.Slider(TIGHTEST, WIDEST, 1, step=0.05, label="Crop"),
                gr.Dropdown(SHAPES, value=-1, label="Proportions", filterable=False),
                gr.Number(0, label="Only this face", info="From the left. 0 is the largest, or all",
                          minimum=0, precision=0),
                gr.Textbox(label="Regions", info="One to a line, such as hair=ink", lines=2),
            ]  # fmt: skip
        self.gallery = gr.Gallery(
            label="Every style: choose one", columns=6, allow_preview=False, interactive=False,
            fit_columns=False, buttons=[], height="auto", elem_id="gallery",
        )  # fmt: skip
        self.controls = [
            self.style, self.other, self.share, self.part, self.strength, self.likeness,
            self.own_colours, self.structure, self.colour,
        ]  # fmt: skip
        waiting = upload.change(
            lambda: note("Looking for a face…"), None, self.said, trigger_mode="multiple"
        )
        taken = waiting.then(
            self._take, upload, [self.photo, self.said], preprocess=False, **EACH_TIME
        )
        self.redraw(taken.then)
        gr.on(
            [*(one.change for one in (*self.controls, *self.more[:-1])), self.more[-1].blur],
            **self._drawing, trigger_mode="always_last",
            show_progress="hidden",
        )  # fmt: skip
        self.gallery.select(self._choose, None, self.style, show_progress="hidden")

    @property
    def _drawing(self) -> dict[str, Any]:
        inputs, outputs = (
            [self.photo, *self.controls, *self.more],
            [self.result, self.download, self.faces],
        )
        return {"fn": self._draw, "inputs": inputs, "outputs": outputs}

    def redraw(self, when: Any) -> None:
        drawn = when(**self._drawing, trigger_mode="multiple")
        drawn.then(self._draw_all, self.photo, self.gallery, **EACH_TIME)

    def follow_the_model(self, when: Any) -> None:
        self.redraw(when(self._offer, [self.style, self.other], self.controls).then)

    def _offer(self, style: str | None, other: str | None) -> list[Any]:
        model = self.session.stylizer
        names, fused = model.names, bool(model.backbone.extrinsic)
        if self.offered and (added := [name for name in names if name not in self.offered]):
            style = added[-1]
        self.offered, parts = names, list(PARTS)[: len(PARTS) - (not model.uses_detail)]
        return [
            gr.update(choices=names, value=style if style in names else names[0]),
            gr.update(
                choices=names, value=other if other in names else names[-1], visible=len(names) > 1
            ),
            gr.update(visible=len(names) > 1),
            gr.update(choices=parts, visible=model.prior.faces),
            gr.skip(),
            gr.update(visible=model.uses_detail or bool(model.references)),
            gr.skip(),
            *(gr.update(visible=fused) for _ in range(2)),
        ]

    def _take(self, upload: dict[str, str] | None) -> tuple[Photo | None, str]:
        """A failure is shown, not raised, so that the last photo's drawings go."""
        # Gradio would otherwise open the file first, and fail on a bad one with a traceback.
        if not upload or not (file := Path(upload["path"]).resolve()).is_relative_to(self.scratch):
            return None, ""
        try:
            with told():
                picture = pictures.read_picture(file)
                picture.thumbnail((LONGEST_SIDE,) * 2, Image.Resampling.LANCZOS)
                if not (frames := self.session.frames(picture)):
                    raise PictureError(
                        "no face was found in it. Try a closer or a more frontal one."
                    )
        except gr.Error as error:
            return None, note_of(error)
        return Photo(picture, numbered(frames), file.stem[: LONGEST_NAME // 2]), ""

    def _draw(
        self, photo: Photo | None, style: str, other: str, share: float, part: str, *values: Any
    ) -> tuple[Any, Any, str]:
        model, engine = self.session.stylizer, self.session.engine
        if photo is None or not {style, other} <= {*model.names}:
            return None, gr.update(value=None, interactive=False), ""
        try:
            with told():
                request = self._request(part, *values)
                first, second = engine.styles([style, other], request)
                blend = first._replace(
                    mixture=first.mixture.towards(second.mixture, float(share or 0))
                )
                content = (
                    still := engine.still(photo.picture, request, frames=photo.frames)
                ).encoded(blend)
        except gr.Error as error:  # the last drawing would contradict the controls
            return None, gr.update(value=None, interactive=False), note_of(error)
        name = f"{first.stem}+{second.stem}" if share and style != other else first.stem
        file = self.scratch / uuid4().hex / f"{photo.name} - {name[:LONGEST_NAME]}{request.suffix}"
        write_whole(file, content)
        said = note(describe(still.faces)) + (note(still.note) if still.note else "")
        return str(file), gr.update(value=str(file), interactive=True), said

    def _request(self, part: str, *values: Any) -> DrawingRequest:
        model, (strength, likeness, own_colours, structure, colour, *more) = (
            self.session.stylizer,
            values,
        )
        size, suffix, background, crop, shape, face, regions = more
        if None in (strength, likeness, own_colours, structure, colour, crop):
            raise UsageError("A slider's box is empty. Type a number in it.")
        fused: dict[str, Any] = (
            {"structure": structure, "colour": colour} if model.backbone.extrinsic else {}
        )
        return DrawingRequest(
            strength, likeness if model.uses_detail or model.references else 1, own_colours,
            None if shape < 0 else shape, size or None, suffix, crop=crop, face=face or None,
            regions=named_regions([line for line in (regions or "").splitlines() if line.strip()]),
            **PARTS[part] | BACKGROUNDS[background] | fused,
        )  # fmt: skip

    def _draw_all(self, photo: Photo | None) -> Iterator[list[tuple[Image.Image, str]]]:
        shown = []
        if photo is not None:
            engine, request = self.session.engine, DrawingRequest()
            still = engine.still(photo.picture, request, frames=photo.frames)
            for style in engine.styles(None, request):
                shown.append((still.draw(style), style.name))
                if len(shown) % max(SHOWN_AT_ONCE, len(self.session.stylizer.names) // 8) == 0:
                    yield shown
        yield shown

    def _choose(self, chosen: gr.SelectData) -> Any:
        return (
            name if (name := chosen.value["caption"]) in self.session.stylizer.names else gr.skip()
        )


def _slider(label: str, highest: float, usual: float) -> Any:
    return gr.Slider(0, highest, usual, step=0.05, label=label)
