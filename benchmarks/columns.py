"""Building with columns, and new filters, sorts and facets one call at a time, beside tantivy."""

import argparse
import gc
import random
import tempfile
import time
from pathlib import Path

from benchmarks.engines import Eliteness, Tantivy
from benchmarks.measure import isolated
from benchmarks.report import print_table
from benchmarks.workload import load_corpus, load_queries, split

K, BUCKETS, SECTIONS = 10, 1000, 50
FILTER_WIDTHS = {"new filter, 0.1%": 1, "new filter, 10%": 100, "new filter, 90%": 900}
"""A filter passes this many buckets, and starts at another one for each query."""


def rows_of(corpus):
    rng = random.Random(0)
    for id_, text in zip(*load_corpus(corpus), strict=True):
        section, size = f"section {rng.randrange(SECTIONS)}", int(rng.lognormvariate(10, 2))
        yield {"id": id_, "text": text, "bucket": rng.randrange(BUCKETS), "section": section, "size": size}


def buckets_of(number, width):
    first = number % (BUCKETS - width)
    return first, first + width - 1


class ColumnsEliteness(Eliteness):
    def build(self, rows, path):
        self.library.Index.create(path).add(rows, threads=1)

    def tasks(self, path):
        search = self.library.Index.open(path).search

        def filtered(width):
            def run(number, text):
                first, last = buckets_of(number, width)
                return search(text, K, where={"bucket": first if width == 1 else {"gte": first, "lte": last}})

            return run

        def counted(k):
            return lambda _, text: search(text, k, facets=["section"]).facets

        return {name: filtered(width) for name, width in FILTER_WIDTHS.items()} | {
            "sort": lambda _, text: search(text, K, sort="-size"),
            "facets and hits": counted(K),
            "facets alone": counted(0),
        }


class ColumnsTantivy(Tantivy):
    def build(self, rows, path):
        tantivy, schema = self.library, self.library.SchemaBuilder()
        schema.add_text_field("id", stored=True, tokenizer_name="raw", index_option="basic")
        schema.add_text_field("text", tokenizer_name="english", index_option="freq")
        schema.add_text_field("section", fast=True, tokenizer_name="raw", index_option="basic")
        schema.add_integer_field("bucket", indexed=True, fast=True)
        schema.add_integer_field("size", fast=True)
        path.mkdir()
        index = tantivy.Index(schema.build(), path=str(path))
        index.register_tokenizer("english", self.analyzer())
        writer = index.writer(1_000_000_000, 1)
        for row in rows:
            document = tantivy.Document()
            for field in "id", "text", "section":
                document.add_text(field, row[field])
            for field in "bucket", "size":
                document.add_integer(field, row[field])
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()

    def tasks(self, path):
        tantivy, analyze = self.library, self.analyzer().analyze
        index, query, occur = tantivy.Index.open(str(path)), tantivy.Query, tantivy.Occur
        searcher, schema = index.searcher(), index.schema
        sections = {"section": {"terms": {"field": "section", "size": SECTIONS}}}

        def any_of(text):
            terms = (query.term_query(schema, "text", word, index_option="freq") for word in analyze(text))
            return query.boolean_query([(occur.Should, term) for term in terms])

        def filtered(width):
            def run(number, text):
                first, last = buckets_of(number, width)
                if width == 1:
                    passing = query.term_query(schema, "bucket", first, index_option="basic")
                else:
                    passing = query.range_query(schema, "bucket", tantivy.FieldType.Integer, first, last)
                both = [(occur.Must, any_of(text)), (occur.Must, query.const_score_query(passing, 0.0))]
                return searcher.search(query.boolean_query(both), K, count=False).hits

            return run

        def counted_with_hits(_, text):
            return searcher.search(words := any_of(text), K, count=False).hits, searcher.aggregate(words, sections)

        return {name: filtered(width) for name, width in FILTER_WIDTHS.items()} | {
            "sort": lambda _, text: searcher.search(any_of(text), K, count=False, order_by_field="size").hits,
            "facets and hits": counted_with_hits,
            "facets alone": lambda _, text: searcher.aggregate(any_of(text), sections),
        }


ENGINES = {"eliteness": ColumnsEliteness, "tantivy": ColumnsTantivy}


def build(name, corpus, path):
    engine, rows = ENGINES[name](), list(rows_of(corpus))
    engine.build(rows[:1000], path.with_name(f"{name}-small"))  # This loads the libraries.
    start = time.process_time()
    engine.build(rows, path)
    return time.process_time() - start


def time_tasks(name, path, query_sets):
    """Return the processor's seconds to open an index and filter once, and for one call of each task."""
    engine, first_task = ENGINES[name](), next(iter(FILTER_WIDTHS))
    first_query = next(iter(query_sets.values()))[0][0]
    engine.tasks(path.with_name(f"{name}-small"))[first_task](0, first_query)
    start = time.process_time()
    (tasks := engine.tasks(path))[first_task](0, first_query)
    seconds = {"open": time.process_time() - start}
    for label, (warm_up, timed) in query_sets.items():
        for task, run in tasks.items():
            for number, text in enumerate(warm_up):
                run(number, text)
            gc.collect()
            start = time.process_time()
            for number, text in enumerate(timed, len(warm_up)):
                run(number, text)
            seconds[task, label] = (time.process_time() - start) / len(timed)
    return seconds


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.columns", description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with `text`")
    parser.add_argument("queries", type=Path, nargs="+", help="files of one query a line")
    parser.add_argument("--rounds", type=int, default=3, help="engines take turns; the best round counts")
    options = parser.parse_args()
    query_sets = {path.stem: split(load_queries(path), 500) for path in options.queries}
    with tempfile.TemporaryDirectory() as folder:
        built = {name: isolated(build, name, options.corpus, Path(folder, name)) for name in ENGINES}
        rounds = [
            {name: isolated(time_tasks, name, Path(folder, name), query_sets) for name in ENGINES}
            for _ in range(options.rounds)
        ]
    best = {name: {key: min(times[name][key] for times in rounds) for key in rounds[0][name]} for name in ENGINES}
    rows = [[name, f"{built[name]:.1f}", f"{1000 * best[name]['open']:.1f}"] for name in ENGINES]
    print_table(["Processor time", "Build, s", "Open and filter, ms"], rows)

    def cell(key):
        ours, theirs = (1e6 * best[name][key] for name in ENGINES)
        return f"{ours:,.0f} / {theirs:,.0f} ({theirs / ours:.1f}x)"

    tasks = [*FILTER_WIDTHS, "sort", "facets and hits", "facets alone"]
    rows = [[task, *(cell((task, label)) for label in query_sets)] for task in tasks]
    print_table(["Microseconds a call: eliteness / tantivy", *query_sets], rows)


if __name__ == "__main__":
    main()
