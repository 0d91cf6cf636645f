"""The tab that compares a version with the champion, and moves the champion."""

from typing import Any, NamedTuple

import gradio as gr

from polystyle.components.evaluation.page import embedded
from polystyle.components.registry import gates, lookup, promotion, reviews
from polystyle.components.system.templating import render
from polystyle.runtime.errors import PolystyleError
from polystyle.studio.preview import VersionPreview
from polystyle.studio.session import StudioSession, note, told

LISTED = 50


class Shown(NamedTuple):
    version: str
    champion: str | None
    preview: VersionPreview


class ReviewingTab:
    def __init__(self, session: StudioSession, name: str, tab: Any) -> None:
        self.session, self.name, shown = session, name, gr.State()
        said = gr.HTML(elem_id="reviewing")
        with gr.Row(visible=False) as found:
            with gr.Column(min_width=300):
                version = gr.Dropdown(label="Version", filterable=False)
                verdicts = gr.HTML(elem_id="verdicts")
            with gr.Column(min_width=300):
                style = gr.Dropdown(label="Style to compare", filterable=False)
                drawings = gr.HTML(elem_id="compared")
                reason = gr.Textbox(label="Your reason", info="Needed to promote past a gate.")
                with gr.Row():
                    promote = gr.Button("Promote this version", variant="primary")
                    rollback = gr.Button("Roll the champion back")
                moved = gr.HTML(elem_id="moved")

        def compare(when: Any) -> Any:
            judged = when(self._compare, version, [shown, verdicts, style, promote, rollback])
            return judged.success(self._draw, [shown, style], drawings)

        def refresh(when: Any) -> Any:
            return compare(when(self._list, version, [version, said, found]).success)

        refresh(tab.select)
        compare(version.input)
        style.input(self._draw, [shown, style], drawings)
        for button, action in ((promote, self._promote), (rollback, self._roll_back)):
            refresh(button.click(action, [shown, reason], [moved, reason]).success)

    def _list(self, chosen: str | None) -> tuple[Any, ...]:
        try:
            with lookup.existing_store() as client:
                listed = zip(range(LISTED), lookup.versions(client, self.name), strict=False)
                if not (numbers := [str(one.version) for _, one in listed]):
                    raise PolystyleError(f"No version of {self.name} is registered.")
                aliases = client.get_registered_model(self.name).aliases
        except PolystyleError as error:
            return gr.update(choices=[], value=None), note(str(error)), gr.update(visible=False)
        choices = [
            (
                ", ".join(
                    [number, *sorted(a for a, held in aliases.items() if str(held) == number)]
                ),
                number,
            )
            for number in numbers
        ]
        value = chosen if chosen in numbers else numbers[0]
        return gr.update(choices=choices, value=value), "", gr.update(visible=True)

    def _compare(self, number: str | None) -> tuple[Any, ...]:
        if not number:
            return None, "", gr.skip(), gr.skip(), gr.skip()
        with told(), lookup.existing_store() as client:
            own = lookup.find(client, number, self.name)
            champion = lookup.named(client, self.name, lookup.CHAMPION)
            if not (found := reviews.against(client, own, champion)):
                raise PolystyleError(f"Version {number} has no faces stored to be compared on.")
            shown = Shown(
                number, champion and str(champion.version), VersionPreview(client, own, champion)
            )
        judged, names = gates.judge(found), [one.name for one in found.candidate]
        page = render(
            __file__, "studio_review.html", version=number, champion=shown.champion, verdicts=judged,
            overall=gates.overall(judged), rows=gates.table(found),
        )  # fmt: skip
        able = (gr.update(interactive=one) for one in (number != shown.champion, bool(champion)))
        return shown, page, gr.update(choices=names, value=names[0]), *able

    def _draw(self, shown: Shown | None, style: str) -> str:
        if shown is None:
            return ""
        titles = (
            "The faces",
            f"Version {shown.version}",
            f"The champion, version {shown.champion}",
        )
        rows = shown.preview.rows(style)[: 2 + (shown.version != shown.champion)]
        return render(__file__, "studio_style.html", titles=titles, rows=rows, embedded=embedded)

    def _promote(self, shown: Shown, reason: str) -> tuple[str, str]:
        with told(), lookup.existing_store() as client:
            self._check_unmoved(client, shown)
            try:
                promotion.promote(
                    client, lookup.find(client, shown.version, self.name), reason, None, {}
                )
            except promotion.Gated:
                return note(
                    "It has not passed every gate. To promote it, give your reason."
                ), reason
        return self._moved(f"Version {shown.version} is now the champion.")

    def _roll_back(self, shown: Shown, reason: str) -> tuple[str, str]:
        with told(), lookup.existing_store() as client:
            self._check_unmoved(client, shown)
            move = promotion.rollback(client, self.name, reason, None)
        return self._moved(f"Version {move.version} is the champion again.")

    def _check_unmoved(self, client: Any, shown: Shown) -> None:
        champion = lookup.named(client, self.name, lookup.CHAMPION)
        if (champion and str(champion.version)) != shown.champion:
            raise PolystyleError(
                "The champion has changed since this was shown. Open the tab again."
            )

    def _moved(self, said: str) -> tuple[str, str]:
        with told():
            self.session.follow_the_alias()
        return note(said), ""
