"""The kernels that a wheel carries: one shared library for each generation of processor."""

import ctypes
import os
from pathlib import Path
from typing import Any

from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

FOLDER = Path(__file__).with_name("native")
SUFFIX = ".dll" if os.name == "nt" else ".so"
# LLVM's names for the processors, best first, with NumPy's names for the features that each needs.
X86_TARGETS = {
    "x86-64-v4": "AVX512F AVX512BW AVX512CD AVX512DQ AVX512VL AVX2 FMA3 F16C BMI BMI2 LZCNT MOVBE",
    "x86-64-v3": "AVX2 FMA3 F16C BMI BMI2 LZCNT MOVBE",
    "x86-64": "",
}
OTHER_TARGET = "generic"


class PrebuiltLibrary:
    def __init__(self, path: Path) -> None:
        self.path, self._library = path, ctypes.CDLL(str(path))

    def address_of(self, symbol: str) -> int:
        return address_of_function(self._library[symbol])


def address_of_function(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def best_target() -> str | None:
    """Return the best build that is installed and that this processor can run. ELITENESS_CPU names the best allowed."""
    targets = [*X86_TARGETS, OTHER_TARGET]
    if (limit := os.environ.get("ELITENESS_CPU")) in targets:
        targets = targets[targets.index(limit) :]
    for target in targets:
        # Older releases of NumPy do not know BMI, LZCNT or MOVBE, but every processor with AVX2 has them.
        is_supported = all(__cpu_features__.get(feature, True) for feature in X86_TARGETS.get(target, "").split())
        if is_supported and (FOLDER / (target + SUFFIX)).exists():
            return target
    return None


def load() -> PrebuiltLibrary | None:
    return PrebuiltLibrary(FOLDER / (target + SUFFIX)) if (target := best_target()) else None
