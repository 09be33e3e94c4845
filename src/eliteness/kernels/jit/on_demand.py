"""Kernels that are compiled when they are first needed, and cached as object files.

A file's name is a digest of all that its code depends on, including the processor, so machines can share a folder.
Its content starts with a checksum, so a damaged one is compiled again.
"""

import contextlib
import os
import sys
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

import xxhash

from eliteness._util.extras import needing
from eliteness.kernels.jit.decorators import KERNELS

with needing("an installation without prebuilt kernels", "jit", "numba platformdirs"):
    import platformdirs
    from llvmlite import binding as llvm

_PACKAGE = Path(__file__).parents[1]
_CHECKSUM_BYTES = 16


class OnDemandLibrary:
    def __init__(self, before_compiling: list[Callable[[], None]]) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        self._before_compiling, self._loaded, self._key = before_compiling, set[str](), _digest_of_sources()
        chosen = os.environ.get("NUMBA_CACHE_DIR")
        self._folders = (
            [Path(chosen)] if chosen else [_PACKAGE / "__pycache__", platformdirs.user_cache_path("eliteness")]
        )

    def address_of(self, symbol: str) -> int:
        if symbol not in KERNELS:
            return int(self._engine.get_global_value_address(symbol))
        if symbol not in self._loaded:
            self._engine.add_object_file(llvm.ObjectFileRef.from_data(self._object_code(symbol)))
            self._engine.finalize_object()
            self._loaded.add(symbol)
        return int(self._engine.get_function_address(symbol))

    def _object_code(self, symbol: str) -> bytes:
        kernel = KERNELS[symbol]
        digest = xxhash.xxh3_64_hexdigest(self._key + Path(kernel.py_func.__code__.co_filename).read_bytes())
        name = f"{symbol}-{digest}.o"
        for folder in self._folders:
            with contextlib.suppress(OSError):
                checksum, code = (content := (folder / name).read_bytes())[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if checksum == xxhash.xxh3_128_digest(code):
                    return code
        for listener in self._before_compiling:
            listener()
        from eliteness.kernels.jit.numba_internals import compile_kernel

        code = compile_kernel(kernel, is_for_linking=False)
        for folder in self._folders:  # If none is writable, every process compiles.
            with contextlib.suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                (pending := folder / f"{name}.{os.urandom(8).hex()}").write_bytes(xxhash.xxh3_128_digest(code) + code)
                pending.replace(folder / name)
                break
        return code


def _digest_of_sources() -> bytes:
    settings = sorted(
        item
        for item in os.environ.items()
        if item[0].startswith("NUMBA_") and "CACHE" not in item[0] and "THREAD" not in item[0]
    )
    processor = llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    digest = xxhash.xxh3_128(repr((settings, processor, metadata.version("numba"), sys.version_info[:2])).encode())
    for path in sorted(_PACKAGE.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()
