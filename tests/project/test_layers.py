"""The boundaries that ARCHITECTURE.md describes: the order of imports, and what only one module may know."""

import re

import pytest
from conftest import ROOT

from eliteness.models import MODELS

SOURCE = ROOT / "src/eliteness"
ROWS = re.findall(r"^\| (`.*?`) \|", (ROOT / "ARCHITECTURE.md").read_text(encoding="utf-8"), re.MULTILINE)
LAYERS = [name for row in ROWS for name in re.findall(r"`(\w+)", row)]


def test_the_tour_has_every_part():
    assert sorted(LAYERS) == sorted(
        path.stem for path in SOURCE.iterdir() if path.name[:2] != "__" and path.stem != "py"
    )


def test_imports_run_one_way():
    for place, name in enumerate(LAYERS):
        for path in [*SOURCE.glob(f"{name}.py"), *SOURCE.glob(f"{name}/**/*.py")]:
            imports = re.findall(r"from eliteness(?:\.(\w+)| import (.*))", path.read_text(encoding="utf-8"))
            imported = {part for package, names in imports for part in (package, *names.split(", "))}
            assert imported.isdisjoint(LAYERS[place + 1 :]), path


@pytest.mark.parametrize(
    ("pattern", "allowed"),
    [
        (r"^\s*(from|import) numba\b", "kernels/jit/numba_internals.py"),
        (r"\bray\._private", "cluster/ray_internals.py"),
        (r"^\s*(from|import) ray\b", "cluster/runtime.py"),
        (r"\b(is_bitmap|tf1_postings|tfn_postings|impact_at)\(", "kernels/postings/"),
        (r"HEADER_WORDS|CHECKSUM_WORDS|_BITMAP_DENSITY|NARROW_IMPACTS", "kernels/postings/layout.py"),
        (rf"isinstance\(.*\b({'|'.join(type(model).__name__ for model in MODELS.values())})\b", "models/"),
    ],
)
def test_only_one_place_knows(pattern, allowed):
    found = [
        path.relative_to(SOURCE).as_posix()
        for path in SOURCE.rglob("*.py")
        if re.search(pattern, path.read_text(encoding="utf-8"), re.MULTILINE)
    ]
    assert [path for path in found if not path.startswith(allowed)] == []
