"""One corpus's cells: every variant of every peer runs a heat, and those near the best then race eliteness."""

import json
import math
import os
from contextlib import ExitStack
from itertools import product
from typing import NamedTuple

from benchmarks.engines import ENGINES
from benchmarks.measure import EVERY_ENGINE, Way, isolated, process_with, time_build, time_opening, time_search
from benchmarks.report import note
from benchmarks.workload import load_corpus, long_queries, split

OURS, GOAL = "eliteness", 2
WAYS = Way("one call", False, 1), Way("batch", True, 1), Way("batch, two threads", True, 2)
HEAT_SECONDS = 0.05
# A variant goes on if it has this share of the best peer's speed: after the heat, and after each round.
HEAT_SHARE, ROUND_SHARE, MOST_FINALISTS = 0.5, 0.75, 4
# Short timings are the noisiest, so a cell goes on past its rounds until it has had this long.
LEAST_SECONDS, MOST_ROUNDS = 0.3, 12
MOST_BUILDS, LONG_BUILD_SECONDS = 3, 16


class Cell(NamedTuple):
    corpus: str
    queries: str
    k: int
    way: str
    rate: float
    peer: str
    peer_rate: float

    @property
    def ratio(self):
        return self.rate / self.peer_rate


class Race(ExitStack):
    def __init__(self, name, corpus, folder, query_sets, long_count):
        super().__init__()
        self.name, self.corpus, self.folder, self._processes = name, corpus, folder / name, {}
        self.folder.mkdir(parents=True, exist_ok=True)
        self._ids, long = self.folder / "ids.json", self.folder / f"long-{long_count}.json"
        if not long.exists():
            ids, texts = load_corpus(corpus)
            self._ids.write_text(json.dumps(ids))
            long.write_text(json.dumps(long_queries(texts, long_count)))
        self.query_sets = query_sets | ({"long": split(json.loads(long.read_text()), long_count)} if long_count else {})

    def __exit__(self, *error):
        self._processes.clear()
        return super().__exit__(*error)

    def path(self, engine, kind=None):
        return self.folder / f"{engine}-{kind or EVERY_ENGINE[engine].builds[0]}"

    def build(self, engine, kind):
        """What an earlier run left in the folder is used again, with its figures."""
        if not (figures := self.path(engine, kind).with_suffix(".json")).exists():
            note(f"{self.name}: building {engine}, {kind}")
            job, builds = (engine, self.corpus, self.path(engine, kind), kind == "stored"), []
            while len(builds) < MOST_BUILDS and all(built["seconds"] < LONG_BUILD_SECONDS for built in builds[:1]):
                builds.append(isolated(time_build, *job))
            figures.write_text(json.dumps(min(builds, key=lambda built: built["seconds"])))
        return json.loads(figures.read_text())

    def opening(self, engine, label):
        return isolated(time_opening, engine, self.path(engine), self._ids, self.query_sets[label][1])

    def rate(self, engine, variant, label, k, way, enough=math.inf):
        if (engine, way.threads) not in self._processes:
            self._processes[engine, way.threads] = self.enter_context(process_with(way.threads))
        job = engine, variant, self.path(engine), self._ids, way, k, *self.query_sets[label], enough
        return self._processes[engine, way.threads].submit(time_search, *job).result()

    def cells(self, peers, depths, rounds):
        variants = [(peer, variant) for peer in peers for variant in ENGINES[peer].variants]
        ways = [way for way in WAYS if way.threads <= len(os.sched_getaffinity(0))]
        for label, k in product(self.query_sets, depths):
            for way in ways:
                if way.threads == 1:  # A second thread can at most double a variant's speed, so that heat serves both.
                    heat = {variant: self.rate(*variant, label, k, way, HEAT_SECONDS) for variant in variants}
                note(cell := self._final(_leading(heat, HEAT_SHARE / way.threads), label, k, way, rounds))
                yield cell

    def _final(self, finalists, label, k, way, rounds):
        ours, rates, spent = 0, dict.fromkeys(finalists, 0), 0
        for number in range(1, max(rounds, MOST_ROUNDS) + 1):
            ours = max(ours, self.rate(OURS, "", label, k, way))
            rates |= {variant: max(rates[variant], self.rate(*variant, label, k, way)) for variant in finalists}
            finalists, spent = _leading(rates, ROUND_SHARE), spent + len(self.query_sets[label][1]) / ours
            if number >= rounds and spent > LEAST_SECONDS:
                break
        return Cell(self.name, label, k, way.name, ours, " ".join(finalists[0]).strip(), rates[finalists[0]])


def _leading(rates, share):
    """The fastest first. Each peer's best variant comes before any peer's second."""
    ranked = [
        entry for entry in sorted(rates, key=rates.get, reverse=True) if rates[entry] >= share * max(rates.values())
    ]
    peers = [peer for peer, _ in ranked]
    return sorted(ranked, key=lambda entry: peers[: ranked.index(entry)].count(entry[0]))[:MOST_FINALISTS]
