"""Builds and launches the app."""

import contextlib
from pathlib import Path
from typing import Any

import gradio as gr

from ..backbones.dino import load_dino
from ..backbones.trunk import load_trunk
from ..errors import ModelError
from ..runtime.allocator import release_workers, tune_allocator
from ..runtime.device import analysis_device, best_device, device_name
from ..storage.files import shipped
from ..storage.images import MAX_BYTES
from .api import add_endpoints
from .engrave_tab import EngraveTab
from .examples import read_examples
from .hosting import limits
from .stylize_tab import StylizeTab
from .widgets import asset

MASTHEAD = (
    "<header class='masthead'><h1>geostyle</h1>"
    "<p>Give a photo an artwork's shape as well as its brushwork, or engrave it like a banknote. "
    "Running on {device}.</p></header>"
)
SHADES = "#fdf4f0 #fbe6dc #f6c9b6 #eea587 #e07a55 #c8552d #b04422 #91361d #752e1c #61291b #35130b"
TERRACOTTA = gr.themes.Color(*SHADES.split())
REMEMBERED_VISITS = 1000  # Gradio keeps each one's previews in memory, even after the tab has closed.


def build(examples: Path | None = None) -> gr.Blocks:
    keep = 60 * limits().keep_minutes
    with gr.Blocks(
        title="geostyle", analytics_enabled=False, delete_cache=(min(keep, 600), keep), fill_width=True
    ) as page:
        gr.HTML(MASTHEAD.format(device=device_name()))
        with gr.Tab("Stylize"):
            StylizeTab(read_examples(examples or shipped("examples")))
        with gr.Tab("Engrave"):
            EngraveTab()
        add_endpoints()
    page.queue(max_size=limits().max_queue, api_open=False)
    return page


def launch(examples: Path | None = None, **options: Any) -> gr.Blocks:
    """Gradio listens on loopback unless `server_name` or GRADIO_SERVER_NAME, which Spaces sets, says otherwise."""
    tune_allocator()
    # Loaded now, so that a first download shows its progress in the terminal and ZeroGPU sees the GPU's weights.
    # If that fails, the page still opens, and the first job explains why.
    with contextlib.suppress(ModelError):
        load_trunk(best_device())
        load_dino(analysis_device())
    page = build(examples)
    release_workers()
    fonts: dict[str, Any] = {"font": ["system-ui", "sans-serif"], "font_mono": ["ui-monospace", "monospace"]}
    theme = gr.themes.Default(primary_hue=TERRACOTTA, neutral_hue="stone", **fonts)
    theme.set(body_text_color_subdued="*neutral_500", block_title_text_color="*body_text_color")
    page.launch(
        theme=theme,
        css=asset("page.css"),
        max_file_size=MAX_BYTES,
        state_session_capacity=REMEMBERED_VISITS,
        footer_links=["api"],
        ssr_mode=False,
        run_history=False,
        enable_monitoring=False,
        **options,
    )
    return page
