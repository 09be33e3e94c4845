"""The build hook that compiles the kernels into a wheel. Without a C compiler to link them, they compile on demand."""

import os
import platform
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# These match `eliteness.kernels.jit.prebuilt`, which chooses among them.
TARGETS = ["x86-64", "x86-64-v3", "x86-64-v4"] if platform.machine().lower() in ("x86_64", "amd64") else ["generic"]
SUFFIX = ".dll" if os.name == "nt" else ".so"
TABLE_SYMBOL = "eliteness_python_table"


def find_linker(folder):
    """Return the platform's C compiler, if it can make a shared library."""
    from setuptools._distutils import ccompiler, errors, sysconfig as compiler_settings  # noqa: I001

    compiler, probe = ccompiler.new_compiler(), folder / "probe.c"
    probe.write_text("int probe;\n")
    try:
        compiler_settings.customize_compiler(compiler)
        compiler.link_shared_object(compiler.compile([str(probe)], str(folder)), str(folder / f"probe{SUFFIX}"))
    except (errors.CCompilerError, errors.DistutilsError, OSError):
        return None
    return compiler


def build_library(source, folder, linker, target):
    (objects := folder / target).mkdir()
    settings = {
        "NUMBA_CPU_NAME": target,
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_BOUNDSCHECK": "0",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    search_path = os.pathsep.join([str(source), *filter(None, [os.environ.get("PYTHONPATH")])])
    command = [sys.executable, "-m", "eliteness.kernels.jit.build", objects]
    subprocess.run(command, check=True, env=os.environ | settings | {"PYTHONPATH": search_path})
    files, library = sorted(objects.glob("*.o")), folder / (target + SUFFIX)
    exported, libraries = [TABLE_SYMBOL, *(file.stem for file in files)], ["msvcrt"] if os.name == "nt" else ["m"]
    linker.link_shared_object(list(map(str, files)), str(library), libraries=libraries, export_symbols=exported)
    return library


class KernelsHook(BuildHookInterface):
    def initialize(self, version, build_data):
        self._folder = tempfile.TemporaryDirectory()
        folder = Path(self._folder.name)
        if sys.platform == "darwin":
            # Numba compiles only for the running processor, but a universal Python would link and tag for both.
            os.environ["ARCHFLAGS"] = f"-arch {platform.machine()}"
        if version == "editable" or not (linker := find_linker(folder)):
            build_data["dependencies"].extend(self.metadata.core.optional_dependencies["jit"])
            return
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for library in pool.map(partial(build_library, Path(self.root, "src"), folder, linker), TARGETS):
                build_data["force_include"][str(library)] = f"eliteness/kernels/jit/native/{library.name}"
        # The libraries do not link to Python, so one wheel serves all its versions.
        build_data["pure_python"] = False
        _, _, platform_tag = self.build_config.builder.get_best_matching_tag().split("-")
        build_data["tag"] = f"py3-none-{platform_tag}"

    def finalize(self, version, build_data, artifact_path):
        self._folder.cleanup()
