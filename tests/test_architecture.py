import ast
from pathlib import Path

import pytest

import geostyle

PACKAGE = Path(geostyle.__file__).parent
FEATURES = ("geometry", "texture", "segmentation", "intaglio")
RANKS = {
    "__main__": 7,
    "cli": 6,
    "ui": 5,
    "training": 4,
    "pipeline": 3,
    **dict.fromkeys(FEATURES, 2),
    "losses": 1,
    "backbones": 1,
}


def imports(path):
    package = path.relative_to(PACKAGE.parent).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = list(package[: len(package) - node.level + 1]) if node.level else []
            yield from ([*base, *(node.module or alias.name).split(".")] for alias in node.names)


@pytest.mark.parametrize(
    "path", sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}), ids=lambda p: str(p.relative_to(PACKAGE))
)
def test_imports_point_down(path):
    own = path.relative_to(PACKAGE).with_suffix("").parts[0]
    for top, *rest in imports(path):
        assert top not in ("gradio", "spaces") or own == "ui"
        if top == "geostyle" and rest[0] != own:
            assert RANKS.get(rest[0], 0) < RANKS.get(own, 0.5)


def test_every_public_name_loads():
    assert all(getattr(geostyle, name).__name__ == name for name in geostyle.__all__)
