"""Each engine behind one face, with its fastest settings for English BM25."""

import importlib
import importlib.util
import math
import os
import re
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

K1, B = 1.5, 0.75
WORDS_IN_PAGE = 2048
NOT_A_WORD = re.compile(r"[\W_]+")


_loaded = WeakValueDictionary()


class Searches(NamedTuple):
    one: Callable
    """From a query's text and k to a list of ids."""
    many: Callable | None = None
    """From texts and k to the engine's own results."""
    map_pages: Callable = lambda: None
    """For an engine that is opened anew for every timing: the others' pages stay mapped between theirs."""
    timer: Callable | None = None
    """For an engine in another process: from texts, k and whether they are a batch, to the seconds taken there."""


class Engine:
    module = ""
    builds = ("postings",)
    variants = ("",)
    # An engine that remembers anything about query terms is opened anew for every timing.
    caches_terms = False

    def __init__(self):
        self.library = self.module and importlib.import_module(self.module)

    @classmethod
    def is_installed(cls) -> bool:
        return bool(importlib.util.find_spec(cls.module))

    def build(self, ids, texts, path: Path, stored: bool):
        raise NotImplementedError

    def open(self, path: Path, variant: str, threads: int, ids: list[str]) -> Searches:
        """An engine that gives numbers looks them up in `ids`."""
        raise NotImplementedError


class Eliteness(Engine):
    module = "eliteness"
    builds = ("postings", "stored")
    caches_terms = True

    def build(self, ids, texts, path, stored):
        index = self.library.Index.create(path, store=stored)
        index.add(({"id": id_, "text": text} for id_, text in zip(ids, texts, strict=True)), threads=1)

    def open(self, path, variant, threads, ids):
        index, model = self.library.Index.open(path), self.library.BM25(k1=K1, b=B)
        return Searches(
            lambda query, k: index.search(query, k, model=model).ids,
            lambda queries, k: index.search_many(queries, k, model=model, threads=threads),
            lambda: [leaf.segment.postings.data[::WORDS_IN_PAGE].max() for leaf in index._searcher.snapshot.leaves],
        )


class Bm25s(Engine):
    module = "bm25s"
    variants = ("", "with Tokenizer")

    def __init__(self):
        super().__init__()
        self.stemmer = importlib.import_module("Stemmer").Stemmer("english")

    def tokenize(self, texts, **options):
        return self.library.tokenize(texts, stopwords="en", stemmer=self.stemmer, show_progress=False, **options)

    def build(self, ids, texts, path, stored):
        retriever = self.library.BM25(k1=K1, b=B, backend="numba")
        retriever.index(self.tokenize(texts), show_progress=False)
        retriever.save(path)

    def load(self, path, variant):
        """Variants that differ only in how they tokenize share one copy."""
        key = path, "adaptive" in variant
        _loaded[key] = retriever = _loaded.get(key) or self.library.BM25.load(path)
        return retriever

    def _rare_word(self, retriever):
        starts = retriever.scores["indptr"]
        return next((word, at) for word, at in retriever.vocab_dict.items() if word and starts[at + 1] - starts[at] < 9)

    def open(self, path, variant, threads, ids):
        retriever, ids = self.load(path, variant), np.array(ids, object)
        # It refuses a batch whose first query has no words, so that one gets a rare word.
        doc_count, (rare, rare_number) = retriever.scores["num_docs"], self._rare_word(retriever)

        def tokenize(queries):
            tokens = self.tokenize(queries, return_ids=False)
            tokens[0] = tokens[0] or [rare]
            return tokens

        if "Tokenizer" in variant:  # It remembers each word's number.
            tokenizer = self.library.tokenization.Tokenizer(stopwords="en", stemmer=self.stemmer)
            tokenizer.stem_to_sid, tokenizer.word_to_id[""] = retriever.vocab_dict, rare_number
            tokenize = partial(tokenizer.tokenize, update_vocab=False, show_progress=False)

        def many(queries, k):
            return retriever.retrieve(tokenize(queries), k=min(k, doc_count), n_threads=threads, show_progress=False)

        return Searches(lambda query, k: ids[many([query], k).documents[0]].tolist(), many)


class Bm25q(Bm25s):
    module = "bm25q"
    variants = ("exact", "exact with Tokenizer", "adaptive", "adaptive with Tokenizer")

    def build(self, ids, texts, path, stored):
        retriever = self.library.BM25(k1=K1, b=B, backend="numba", quantize="adaptive")
        retriever.index(self.tokenize(texts), show_progress=False)
        retriever.save(path)

    def load(self, path, variant):
        retriever = super().load(path, variant)
        retriever.quantize = "adaptive" in variant and "adaptive"
        return retriever


class Pisa(Engine):
    module = "pyterrier_pisa"
    variants = tuple(
        algorithm + impacts
        for algorithm in ("maxscore", "block_max_wand", "block_max_maxscore", "ranked_or")
        for impacts in ("", " quantized")
    )

    def index(self, path, **options):
        return self.library.PisaIndex(str(path), "text", stemmer="porter2", stops="lucene", threads=1, **options)

    def build(self, ids, texts, path, stored):
        # One batch: with more, its indexer waits for ever on a single core.
        index = self.index(path, batch_size=len(texts) + 1)
        index.index({"docno": id_, "text": text} for id_, text in zip(ids, texts, strict=True))

    def open(self, path, variant, threads, ids):
        frame = importlib.import_module("pandas").DataFrame
        algorithm, _, quantized = variant.partition(" ")
        # Weighted: a repeated query word counts each time, as in the other engines.
        options = {"query_algorithm": algorithm, "query_weighted": True, "precompute_impact": bool(quantized)}
        retriever = self.index(path).bm25(k1=K1, b=B, threads=threads, **options)

        def many(queries, k):
            retriever.num_results = k
            return retriever.transform(frame({"qid": [str(n) for n in range(len(queries))], "query": queries}))

        return Searches(lambda query, k: many([query], k)["docno"].tolist(), many)


class Tantivy(Engine):
    module = "tantivy"
    variants = ("term queries", "query parser")
    builds = ("postings", "stored")

    def analyzer(self, drops_stop_words=True):
        tantivy = self.library
        builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple()).filter(tantivy.Filter.lowercase())
        builder = builder.filter(tantivy.Filter.stopword("english")) if drops_stop_words else builder
        return builder.filter(tantivy.Filter.stemmer("english")).build()

    def build(self, ids, texts, path, stored):
        tantivy = self.library
        schema = tantivy.SchemaBuilder()
        schema.add_text_field("id", stored=True, tokenizer_name="raw", index_option="basic")
        schema.add_text_field(
            "text", stored=stored, tokenizer_name="english", index_option="position" if stored else "freq"
        )
        path.mkdir()
        index = tantivy.Index(schema.build(), path=str(path))
        index.register_tokenizer("english", self.analyzer())
        writer = index.writer(heap_size=1_000_000_000, num_threads=1)
        for id_, text in zip(ids, texts, strict=True):
            document = tantivy.Document()
            document.add_text("id", id_)
            document.add_text("text", text)
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()

    def open(self, path, variant, threads, ids):
        tantivy = self.library
        index = tantivy.Index.open(str(path))
        index.register_tokenizer("english", self.analyzer())
        searcher, schema = index.searcher(), index.schema
        term, should = tantivy.Query.term_query, tantivy.Occur.Should

        def searching():
            analyze = self.analyzer().analyze  # It serves one thread.

            def by_terms(text, k):
                clauses = [(should, term(schema, "text", word, index_option="freq")) for word in analyze(text)]
                return searcher.search(tantivy.Query.boolean_query(clauses), k, count=False).hits

            def by_parser(text, k):
                query, _ = index.parse_query_lenient(NOT_A_WORD.sub(" ", text).lower(), ["text"])
                return searcher.search(query, k, count=False).hits

            return by_parser if variant == "query parser" else by_terms

        # A segment's documents are in the order of the corpus, so one stored id places them all.
        starts = (searcher.doc(tantivy.DocAddress(segment, 0))["id"][0] for segment in range(searcher.num_segments))
        firsts, searches = list(map(ids.index, starts)), [searching() for _ in range(threads)]
        search, pool = searches[0], ThreadPoolExecutor(threads)

        def many(queries, k):
            def share(number):
                return list(map(searches[number], queries[number::threads], repeat(k)))

            return share(0) if threads == 1 else list(pool.map(share, range(threads)))

        return Searches(lambda text, k: [ids[firsts[at.segment_ord] + at.doc] for _, at in search(text, k)], many)


class Bm25x(Engine):
    module = "bm25x"

    def build(self, ids, texts, path, stored):
        index = self.library.BM25(k1=K1, b=B)
        index.add(texts)
        index.save(str(path))

    def open(self, path, variant, threads, ids):
        search = self.library.BM25.load(str(path)).search
        return Searches(lambda query, k: [ids[number] for number, _ in search(query, k)], search)


class Lucene(Engine):
    """It runs in Java, so it has no module. LUCENE_CLASSPATH names its jars, and JAVA_HOME may name a JDK."""

    # Java compiles the code that runs often. So a new kind of work is repeated until it has stopped getting quicker.
    STEADY_SECONDS, FIRST_STEADY_SECONDS, LEAST_GAIN = 0.7, 4, 1.03

    @classmethod
    def is_installed(cls):
        return "LUCENE_CLASSPATH" in os.environ

    def command(self, action, path, threads):
        java = Path(os.environ["JAVA_HOME"], "bin", "java") if "JAVA_HOME" in os.environ else "java"
        options = "--add-modules=jdk.incubator.vector", "-XX:+UseParallelGC", "-cp", os.environ["LUCENE_CLASSPATH"]
        source = Path(__file__).with_name("LuceneServer.java")
        return [*map(str, (java, *options, source, action, path, K1, B, threads))]

    def build(self, ids, texts, path, stored):
        path.mkdir()
        (path / "ids.txt").write_text(_as_lines(ids), encoding="utf-8")
        subprocess.run(self.command("build", path, 1), input=_as_lines(texts), encoding="utf-8", check=True)

    def open(self, path, variant, threads, ids):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        server, warmed = subprocess.Popen(self.command("search", path, threads), **pipes), set()

        def ask(queries, k, is_batch):
            server.stdin.write(_as_lines([f"{'batch' if is_batch else 'one'} {k} {len(queries)}", *queries]))
            server.stdin.flush()
            return server.stdout.readline().rstrip("\t\n").split("\t")

        def warm_up(queries, k, is_batch):
            best, steady, enough = math.inf, 0, self.STEADY_SECONDS if warmed else self.FIRST_STEADY_SECONDS
            while steady < enough:
                took = float(ask(queries, k, is_batch)[0])
                best, steady = (took, 0) if took * self.LEAST_GAIN < best else (best, steady + took)

        def timer(queries, k, is_batch):
            if (k, queries[0]) not in warmed:
                warm_up(queries, k, is_batch)
                warmed.add((k, queries[0]))
            return float(ask(queries, k, is_batch)[0])

        return Searches(lambda query, k: ask([query], k, False)[1:], timer=timer)


def _as_lines(texts):
    return "".join(text.replace("\n", " ").replace("\r", " ") + "\n" for text in texts)


ENGINES = {
    "eliteness": Eliteness,
    "bm25s": Bm25s,
    "bm25q": Bm25q,
    "pisa": Pisa,
    "tantivy": Tantivy,
    "bm25x": Bm25x,
    "lucene": Lucene,
}
