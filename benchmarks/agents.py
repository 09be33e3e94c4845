"""The watcher and the MCP server, on a copy of a folder of source code: by default, Python's standard library."""

import argparse
import asyncio
import os
import random
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from mcp import Client, StdioServerParameters

from benchmarks.report import print_table
from eliteness import Index

COMMAND = [sys.executable, "-m", "eliteness"]
WARM_UP_CALLS = 20


def copy_sources(folder, copy):
    files = [path for path in sorted(folder.rglob("*.py")) if "site-packages" not in path.relative_to(folder).parts]
    for path in files:
        (copy / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy / path.relative_to(folder))
    return [copy / path.relative_to(folder) for path in files]


def processor_seconds(process):
    return sum(process.cpu_times()[:2])


def measure_watcher(folder, path, files, saves, idle_seconds):
    """Return the delays from a save until another process finds it, their processor time, and the idle watcher's."""
    with subprocess.Popen([*COMMAND, "index", path, folder, "--watch"], stderr=subprocess.PIPE, text=True) as watcher:
        try:
            next(line for line in watcher.stderr if "Watching" in line)
            index, process, delays, readings = Index.open(path), psutil.Process(watcher.pid), [], []
            for number, file in enumerate(random.Random(0).choices(files, k=saves + 1)):
                start = time.perf_counter()
                with file.open("a") as text:
                    text.write(f"\n# saved{number}x\n")
                while not (index.refresh() and index.search(f"saved{number}x")):
                    time.sleep(0.005)
                delays.append(time.perf_counter() - start)
                time.sleep(0.1)
                readings.append(processor_seconds(process))
            time.sleep(1)
            before = processor_seconds(process)
            time.sleep(idle_seconds)
            # The first save also waits for the watcher to start.
            return delays[1:], readings[-1] - readings[0], processor_seconds(process) - before
        finally:
            watcher.kill()


async def measure_server(path, names):
    """Return the round trips of each kind of call from the SDK's client, and the processor time of both sides."""
    server = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp", str(path)], env={**os.environ})
    index = Index.open(path)
    calls = {
        "MCP search, k = 10": [("search", {"query": f"def {name}"}) for name in names],
        "MCP search, k = 10, with a path": [("search", {"query": f"def {name}", "path": "*s.py"}) for name in names],
        "MCP get, with two neighbours": [
            ("get", {"id": index.search(f"def {name}", 1).ids[0], "before": 1, "after": 1}) for name in names
        ],
    }
    results = {}
    async with Client(server) as client:
        processes = [psutil.Process(), *psutil.Process().children()]
        for label, listed in calls.items():
            for tool, arguments in listed[:WARM_UP_CALLS]:
                await client.call_tool(tool, arguments)
            delays, before = [], sum(map(processor_seconds, processes))
            for tool, arguments in listed[WARM_UP_CALLS:]:
                start = time.perf_counter()
                result = await client.call_tool(tool, arguments)
                delays.append(time.perf_counter() - start)
                if result.is_error:
                    raise RuntimeError(result.content)
            results[label] = delays, sum(map(processor_seconds, processes)) - before
    return results


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.agents", description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path(sysconfig.get_path("stdlib")))
    parser.add_argument("--saves", type=int, default=30)
    parser.add_argument("--idle", type=float, default=10, help="seconds")
    parser.add_argument("--calls", type=int, default=500)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, path = Path(scratch, "files"), Path(scratch, "index")
        files = copy_sources(options.folder, folder)
        defined = sorted({name.decode() for file in files for name in re.findall(rb"def (\w+)", file.read_bytes())})
        editable = [file for file in files if file.read_bytes().isascii()]
        delays, busy, idle = measure_watcher(folder, path, editable, options.saves, options.idle)
        names = random.Random(0).choices(defined, k=options.calls + WARM_UP_CALLS)
        results = {"From a save to a hit": (delays, busy), **asyncio.run(measure_server(path, names))}
        print(f"{len(files):,} files, {len(Index.open(path)):,} passages\n")
    rows = [
        [label, *(f"{1000 * seconds:.1f}" for seconds in (*np.percentile(delays, [50, 95, 100]), busy / len(delays)))]
        for label, (delays, busy) in results.items()
    ]
    print_table(["Milliseconds", "Median", "95th percentile", "Slowest", "Mean processor time"], rows)
    print(f"The idle watcher used {idle:.2f} s of processor time in {options.idle:g} s.")


if __name__ == "__main__":
    main()
