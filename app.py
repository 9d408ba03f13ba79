"""Opens the app. A Hugging Face Space runs this file too."""

from geostyle.ui.page import launch

if __name__ == "__main__":
    launch(inbrowser=True)
