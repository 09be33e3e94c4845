"""Each engine behind one face, with its fastest settings for English BM25 on one thread."""

import importlib
import re
from pathlib import Path

K1, B = 1.5, 0.75
NOT_A_WORD = re.compile(r"[\W_]+")


class Engine:
    module = ""
    builds = ("postings",)
    variants = ("",)
    # An engine that remembers anything about query terms is opened anew for every timing.
    caches_terms = False

    def __init__(self):
        self.library = importlib.import_module(self.module)

    def build(self, ids, texts, path: Path, stored: bool):
        raise NotImplementedError

    def open(self, path: Path, variant: str):
        """Return a function from (query texts, k) to each query's ranked results."""
        raise NotImplementedError


class Eliteness(Engine):
    module = "eliteness"
    builds = ("postings", "stored")
    variants = ("", "with ids read", "one call a query")
    caches_terms = True

    def build(self, ids, texts, path, stored):
        index = self.library.Index.create(path, store=stored)
        index.add(({"id": id_, "text": text} for id_, text in zip(ids, texts, strict=True)), threads=1)

    def open(self, path, variant):
        index = self.library.Index.open(path)
        model = self.library.BM25(k1=K1, b=B)

        def search(queries, k):
            if variant == "one call a query":
                return [index.search(query, k, model=model) for query in queries]
            runs = index.search_many(queries, k, model=model, threads=1)
            return [(hits.ids, hits.scores) for hits in runs] if variant == "with ids read" else runs

        return search


class Bm25s(Engine):
    module = "bm25s"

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
        return self.library.BM25.load(path)

    def open(self, path, variant):
        retriever = self.load(path, variant)
        most = retriever.scores["num_docs"]
        return lambda queries, k: retriever.retrieve(
            self.tokenize(queries, return_ids=False), k=min(k, most), n_threads=1, show_progress=False
        )


class Bm25q(Bm25s):
    module = "bm25q"
    variants = ("exact", "adaptive")

    def build(self, ids, texts, path, stored):
        retriever = self.library.BM25(k1=K1, b=B, backend="numba", quantize="adaptive")
        retriever.index(self.tokenize(texts), show_progress=False)
        retriever.save(path)

    def load(self, path, variant):
        retriever = super().load(path, variant)
        retriever.quantize = variant == "adaptive" and variant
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

    def open(self, path, variant):
        frame = importlib.import_module("pandas").DataFrame
        algorithm, _, quantized = variant.partition(" ")
        # Weighted: a repeated query word counts each time, as in the other engines.
        retriever = self.index(path).bm25(
            k1=K1, b=B, query_algorithm=algorithm, query_weighted=True, precompute_impact=bool(quantized), threads=1
        )

        def search(queries, k):
            retriever.num_results = k
            return retriever.transform(frame({"qid": [str(n) for n in range(len(queries))], "query": queries}))

        return search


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

    def open(self, path, variant):
        tantivy = self.library
        index = tantivy.Index.open(str(path))
        index.register_tokenizer("english", self.analyzer())
        analyze, searcher, schema = self.analyzer().analyze, index.searcher(), index.schema
        term, should = tantivy.Query.term_query, tantivy.Occur.Should

        def build_query(text):
            if variant == "query parser":
                return index.parse_query_lenient(NOT_A_WORD.sub(" ", text).lower(), ["text"])[0]
            clauses = [(should, term(schema, "text", word, index_option="freq")) for word in analyze(text)]
            return tantivy.Query.boolean_query(clauses)

        return lambda queries, k: [searcher.search(build_query(text), k, count=False).hits for text in queries]


class Bm25x(Engine):
    module = "bm25x"

    def build(self, ids, texts, path, stored):
        index = self.library.BM25(k1=K1, b=B)
        index.add(texts)
        index.save(str(path))

    def open(self, path, variant):
        return self.library.BM25.load(str(path)).search


ENGINES = {
    "eliteness": Eliteness,
    "bm25s": Bm25s,
    "bm25q": Bm25q,
    "pisa": Pisa,
    "tantivy": Tantivy,
    "bm25x": Bm25x,
}
