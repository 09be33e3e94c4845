"""`eliteness serve` under many clients, while another process commits. The clients are wrk's."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.report import print_table
from benchmarks.scale import anonymous_megabytes
from benchmarks.workload import load_queries
from eliteness import Index, read

SECONDS_BETWEEN_COMMITS = 0.2
# These replace documents and merge segments, so that the writer compiles nothing while it is timed.
WARM_UP_COMMITS = 30
SCRIPT = """
paths, at = {%s}, 0
request = function() at = at %% #paths + 1; return wrk.format("GET", paths[at]) end
done = function(summary, latency)
  local e = summary.errors
  print("figures", summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3,
        latency:percentile(99) / 1e3, e.connect + e.read + e.write + e.status + e.timeout)
end
"""


def processor_seconds(process):
    user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def load(folder, index, queries, more, options):
    paths = (json.dumps(f"/api/search?{urlencode({'q': query, **more})}") for query in queries)
    (script := folder / "requests.lua").write_text(SCRIPT % ",".join(paths))
    command = [sys.executable, "-m", "eliteness", "serve", folder / "index", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        address = re.search(r"http://\S+", server.stderr.readline())[0]
        clients = [
            "wrk",
            "-t1",
            f"-c{options.clients}",
            f"-d{options.seconds}",
            "--timeout",
            "30",
            "-s",
            script,
            address,
        ]
        memory, before = [], processor_seconds(server)
        try:
            with subprocess.Popen(clients, stdout=subprocess.PIPE, text=True) as wrk:
                while wrk.poll() is None:
                    index.add({"id": f"new-{len(memory) % 100}", "text": queries[len(memory) % len(queries)]})
                    time.sleep(SECONDS_BETWEEN_COMMITS)
                    memory.append(anonymous_megabytes(server))
                rate, median, p99, errors = map(float, wrk.stdout.read().split("figures")[1].split())
            cost = 1e6 * (processor_seconds(server) - before) / (rate * options.seconds)
        finally:
            server.terminate()
    readings = ", ".join(f"{memory[len(memory) * quarter // 4 - 1]:.0f}" for quarter in (1, 2, 3, 4))
    return [f"{rate:,.0f}", f"{median:.1f}", f"{p99:.1f}", f"{cost:.0f}", f"{errors:.0f}", f"{len(memory)}", readings]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.serving", description=__doc__)
    parser.add_argument("corpus", type=Path, help="a file of documents, or an index, which is copied")
    parser.add_argument("queries", type=Path)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--seconds", type=int, default=60)
    options = parser.parse_args()
    queries = load_queries(options.queries)
    kinds = {"Ids and scores": {}, "With documents": {"documents": 1}, "With snippets": {"snippets": 1}}
    with tempfile.TemporaryDirectory() as folder:
        if options.corpus.is_dir():
            index = Index.open(shutil.copytree(options.corpus, Path(folder, "index")))
        else:
            (index := Index.create(Path(folder, "index"))).add(read(options.corpus))
        for number in range(WARM_UP_COMMITS):
            index.add({"id": f"new-{number // 2}", "text": queries[0]})
        rows = [[name, *load(Path(folder), index, queries, more, options)] for name, more in kinds.items()]
    times = "Median, ms", "p99, ms", "Processor, µs"
    print_table(["k = 10", "Requests a second", *times, "Errors", "Commits", "MB, by quarter"], rows)


if __name__ == "__main__":
    main()
