"""Compiling every kernel ahead of time: `python -m eliteness.kernels.jit.build FOLDER` writes an object file for each.

The environment variable NUMBA_CPU_NAME chooses the processor, so each target needs a process of its own.
"""

import importlib
import pkgutil
import sys
from pathlib import Path

from eliteness import kernels
from eliteness.kernels.jit.decorators import KERNELS
from eliteness.kernels.jit.numba_internals import compile_kernel


def main(folder: Path) -> None:
    for module in pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}."):
        if not module.name.startswith(__package__):
            importlib.import_module(module.name)
    for symbol, kernel in KERNELS.items():
        (folder / f"{symbol}.o").write_bytes(compile_kernel(kernel, is_for_linking=True))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
