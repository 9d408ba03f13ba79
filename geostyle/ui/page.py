"""Builds and launches the app."""

import contextlib
from pathlib import Path
from typing import Any

import gradio as gr

from ..backbones.dino import load_dino
from ..backbones.trunk import load_trunk
from ..errors import ModelError
from ..runtime.allocator import release_workers, tune_allocator
from ..runtime.device import analysis_device, best_device
from ..storage.files import shipped
from ..storage.images import MAX_BYTES
from .api import add_endpoints
from .examples import Examples
from .hosting import limits
from .studio import add_studio, assets_route

SHADES = "#fdf4f0 #fbe6dc #f6c9b6 #eea587 #e07a55 #c8552d #b04422 #91361d #752e1c #61291b #35130b"
TERRACOTTA = gr.themes.Color(*SHADES.split())


def build(examples: Path | None = None) -> gr.Blocks:
    keep = 60 * limits().keep_minutes
    with gr.Blocks(
        title="geostyle", analytics_enabled=False, delete_cache=(min(keep, 600), keep), fill_width=True
    ) as page:
        add_studio(Examples.read(examples or shipped("examples")))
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
    theme.set(body_text_color_subdued="*neutral_500")
    page.launch(
        theme=theme,
        app_kwargs={"routes": [assets_route()]},
        max_file_size=MAX_BYTES,
        state_session_capacity=1000,  # They hold nothing of ours, but Gradio keeps one for each visit.
        footer_links=[],
        ssr_mode=False,
        run_history=False,
        enable_monitoring=False,
        **options,
    )
    return page
