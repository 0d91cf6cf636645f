"""The page as a whole, and serving it to this machine alone."""

import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import gradio as gr
from fastapi import FastAPI, Request, Response

from polystyle.components.config.settings import Settings
from polystyle.components.registry import lookup
from polystyle.runtime.errors import UsageError
from polystyle.runtime.service import listening
from polystyle.studio.adding import AddingTab
from polystyle.studio.drawing import DrawingTab
from polystyle.studio.reviewing import ReviewingTab
from polystyle.studio.session import StudioSession

# The browser then refuses whatever Gradio's own page would fetch from other hosts.
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"
LARGEST_UPLOAD = "100mb"
CSS = """
footer { display: none !important; }
.note { margin: .2rem 0; overflow-wrap: anywhere; }
progress { width: 100%; }
.strip { display: grid; grid-template-columns: repeat(4, 1fr); gap: 3px; }
.strip img { width: 100%; margin: 0; }
.scroll { overflow-x: auto; }
.gates { overflow-wrap: anywhere; }
.pass { color: #15803d !important; } .fail { color: #dc2626 !important; }
.not-enough-data { color: #b45309 !important; }
#result img, #crop img { width: 100%; height: 100%; object-fit: contain; }
#gallery .grid-wrap { min-height: 4rem; max-height: none; padding-top: 2rem; }
#gallery .grid-container { grid-template-columns: repeat(auto-fill, minmax(min(180px, 45%), 1fr)); }
#verdicts table, #verdicts tr, #verdicts td, #verdicts th { border: 0; padding: .2rem .35rem; }
#verdicts table { font-size: .85rem; }
"""


def open_studio(model: str | None, name: str, port: int, out: Path, settings: Settings) -> None:
    with listening.claim("127.0.0.1", port) as socket, TemporaryDirectory() as scratch:
        os.environ["GRADIO_TEMP_DIR"] = scratch  # so that no upload outlasts the studio
        session = StudioSession(model or _registered(name), out, settings)
        listening.run(build(session, name, Path(scratch)), socket, "The studio", grace=1)


def _registered(name: str) -> str:
    with lookup.existing_store() as client:
        for alias in (lookup.CHAMPION, lookup.CANDIDATE):
            if lookup.named(client, name, alias):
                return f"models:/{name}@{alias}"
    raise UsageError(f"No version of {name} is registered. Give --model, or try `polystyle demo`.")


def build(session: StudioSession, name: str, scratch: Path) -> FastAPI:
    with gr.Blocks(title="polystyle studio", analytics_enabled=False) as page:
        gr.HTML("<h1>polystyle studio</h1>")
        with gr.Tab("Draw") as first:
            drawing = DrawingTab(session, scratch)
        with gr.Tab("Add a style"):
            AddingTab(session)
        with gr.Tab("Review") as last:
            ReviewingTab(session, name, last)
        drawing.follow_the_model(page.load)
        drawing.follow_the_model(first.select)

    app = FastAPI(openapi_url=None)
    listening.for_this_machine_alone(app)

    @app.middleware("http")
    async def stay_here(
        request: Request, answer: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = await answer(request)
        response.headers["Content-Security-Policy"] = POLICY
        response.headers["X-DNS-Prefetch-Control"] = "off"
        return response

    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"])
    return gr.mount_gradio_app(
        app, page, "/", theme=theme, css=CSS, footer_links=[], ssr_mode=False, mcp_server=False,
        enable_monitoring=False, max_file_size=LARGEST_UPLOAD,
    )  # fmt: skip
