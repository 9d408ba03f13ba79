"""The Gradio app. Nothing outside this package imports Gradio."""

import spaces  # noqa: F401 (ZeroGPU needs it imported before anything touches CUDA)
