"""Searches that fetch their documents or snippets, and counts, beside tantivy's: one call at a time on one core."""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks.engines import NOT_A_WORD, Eliteness, Tantivy
from benchmarks.report import print_table
from benchmarks.workload import load_corpus, load_queries
from eliteness import Index

K, QUERIES, SNIPPET_CHARACTERS = 10, 1000, 240
CALLS = "Search and ten documents", "Search and ten snippets", "Count"


def our_calls(path):
    index = Index.open(path)
    return (
        lambda text: index.search(text, K).documents,
        lambda text: [hit.snippet.parts for hit in index.search(text, K)],
        index.count,
    )


def tantivy_calls(path):
    """Return its calls twice: with queries made of terms, and with its parser."""
    peer = Tantivy()
    tantivy, analyze = peer.library, peer.analyzer().analyze
    (index := tantivy.Index.open(str(path))).register_tokenizer("english", peer.analyzer())
    searcher, schema, query, should = index.searcher(), index.schema, tantivy.Query, tantivy.Occur.Should

    def by_terms(text):
        return query.boolean_query([(should, query.term_query(schema, "text", word, "freq")) for word in analyze(text)])

    def by_parser(text):
        return index.parse_query_lenient(NOT_A_WORD.sub(" ", text).lower(), ["text"])[0]

    def calls(parse):
        def documents(parsed):
            return [searcher.doc(address) for _, address in searcher.search(parsed, K, count=False).hits]

        def snippets(text):
            generator = tantivy.SnippetGenerator.create(searcher, parsed := parse(text), schema, "text")
            generator.set_max_num_chars(SNIPPET_CHARACTERS)
            return [
                (each.fragment(), each.highlighted()) for each in map(generator.snippet_from_doc, documents(parsed))
            ]

        def count_with_one_hit(text):
            return searcher.search(parse(text), 1, count=True).count

        return lambda text: documents(parse(text)), snippets, count_with_one_hit

    return calls(by_terms), calls(by_parser)


def microseconds(call, texts):
    start = time.process_time()
    for text in texts:
        call(text)
    return 1e6 * (time.process_time() - start) / len(texts)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.results", description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with `text`")
    parser.add_argument("queries", type=Path, nargs="+", help=f"files of queries, of which the first {QUERIES} count")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the indexes for the next run")
    parser.add_argument("--rounds", type=int, default=5, help="the engines take turns; the best round counts")
    options = parser.parse_args()
    rows = [[name] for name in CALLS]
    with tempfile.TemporaryDirectory() as temporary:
        (folder := options.keep or Path(temporary)).mkdir(exist_ok=True)
        for engine, name in (Eliteness, "eliteness"), (Tantivy, "tantivy"):
            if not (folder / name).exists():
                engine().build(*load_corpus(options.corpus), folder / name, True)
        calls = list(zip(our_calls(folder / "eliteness"), *tantivy_calls(folder / "tantivy"), strict=True))
        for path in options.queries:
            texts = load_queries(path)[:QUERIES]
            for row, variants in zip(rows, calls, strict=True):
                rounds = [[microseconds(call, texts) for call in variants] for _ in range(options.rounds)]
                ours, *theirs = map(min, zip(*rounds, strict=True))
                row.append(f"{ours:,.0f} / {min(theirs):,.0f} ({min(theirs) / ours:.1f}x)")
    print_table(["Microseconds a call: eliteness / tantivy", *(path.stem for path in options.queries)], rows)


if __name__ == "__main__":
    main()
