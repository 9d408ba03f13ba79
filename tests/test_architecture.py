import ast
from pathlib import Path

import pytest

import geostyle

PACKAGE = Path(geostyle.__file__).parent
LAYERS = [
    ["errors"],
    ["settings"],
    ["storage", "runtime"],
    ["imaging"],
    ["backbones", "optimising"],
    ["geometry", "gram", "patches", "segmentation", "intaglio"],
    ["pipeline"],
    ["training"],
    ["ui"],
    ["cli"],
    ["__main__"],
]
RANKS = {name: rank for rank, names in enumerate(LAYERS) for name in names}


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
            assert RANKS[rest[0]] < RANKS[own]


def test_every_public_name_loads():
    assert all(getattr(geostyle, name).__name__ == name for name in geostyle.__all__)
