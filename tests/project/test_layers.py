"""ARCHITECTURE.md lists the source in the order in which it may be imported."""

import re

from conftest import ROOT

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
