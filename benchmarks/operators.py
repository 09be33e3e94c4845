"""Queries with operators beside tantivy's, one call at a time on one core."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.engines import NOT_A_WORD
from benchmarks.living_engines import LivingTantivy
from benchmarks.measure import seconds
from benchmarks.report import print_table
from benchmarks.workload import load_corpus, load_queries
from eliteness import Index

K, WARM_UP = 10, 100


def spellings(words, others):
    """Each kind of query as both parsers take it, from the words of two queries."""
    phrase, other = (f'"{" ".join(each)}"' for each in (words, others))
    return {
        "AND": " AND ".join(words),
        "phrase": phrase,
        "OR of phrases": f"{phrase} OR {other}",
        "phrase with slop": f"{phrase}~3",
        "brackets and NOT": f"({words[0]} OR {others[0]}) AND {words[-1]} AND NOT {others[-1]}",
    }


def tantivy_searches(path):
    """It gets its query parser and, where that is the same work, queries made of terms."""
    peer = LivingTantivy()
    index, query, occur = peer.open_index(path, "phrases"), peer.library.Query, peer.library.Occur
    searcher, analyze, schema = index.searcher(), peer.analyzer(False).analyze, index.schema

    def by_parser(text):
        # Its parser finds nothing for a clause that is only negative.
        return searcher.search(index.parse_query(text.replace(" AND NOT ", " AND -"), ["text"]), K, count=False).hits

    def all_terms(text):
        terms = (query.term_query(schema, "text", word, "freq") for word in analyze(text.replace(" AND ", " ")))
        return searcher.search(query.boolean_query([(occur.Must, term) for term in terms]), K, count=False).hits

    return {"AND": [by_parser, all_terms]}, [by_parser]


def run(search, texts):
    for text in texts:
        search(text)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.operators", description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with `text`")
    parser.add_argument("queries", type=Path, help="one query a line; those of two or three words are used")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the indexes for the next run")
    parser.add_argument("--rounds", type=int, default=5, help="the engines take turns; the best round counts")
    options = parser.parse_args()
    queries = [NOT_A_WORD.sub(" ", query).lower().split() for query in load_queries(options.queries)]
    queries = [words for words in queries if len(words) in (2, 3)] or [words[:3] for words in queries if words]
    by_query = list(map(spellings, queries, queries[1:] + queries[:1]))
    with tempfile.TemporaryDirectory() as temporary:
        (folder := options.keep or Path(temporary)).mkdir(exist_ok=True)
        if not (folder / "tantivy").exists():
            rows = [{"id": str(n), "text": text, "bucket": 0} for n, text in enumerate(load_corpus(options.corpus)[1])]
            Index.create(folder / "eliteness").add(rows)
            LivingTantivy().build(rows, folder / "tantivy", "phrases")
        index, (special, usual), rows = Index.open(folder / "eliteness"), tantivy_searches(folder / "tantivy"), []
        for kind in by_query[0]:
            texts = [query[kind] for query in by_query]
            searches = [lambda text: index.search(text, K, syntax=True), *special.get(kind, usual)]
            for search in searches:
                run(search, texts[:WARM_UP])
            rounds = [[seconds(run, search, texts) / len(texts) for search in searches] for _ in range(options.rounds)]
            ours, *theirs = map(min, zip(*rounds, strict=True))
            rows.append([kind, f"{1e6 * ours:,.1f}", f"{1e6 * min(theirs):,.1f}", f"{min(theirs) / ours:.1f}x"])
    print_table([f"{len(by_query):,} queries", "eliteness, µs", "tantivy, µs", "Speed over tantivy's"], rows)


if __name__ == "__main__":
    main()
