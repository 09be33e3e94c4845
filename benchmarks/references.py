"""Engines that are far from the fastest, but widely used. They are timed in one cell."""

import pickle

from benchmarks.engines import K1, NOT_A_WORD, B, Engine, Searches
from eliteness.analysis.stop_words import STOP_WORDS

_STOP_WORDS = frozenset(STOP_WORDS["english"].split())


def words_of(text):
    return [word for word in NOT_A_WORD.sub(" ", text).lower().split() if word not in _STOP_WORDS]


class Fts5(Engine):
    module = "sqlite3"

    def build(self, ids, texts, path, stored):
        path.mkdir()
        with self.library.connect(path / "index.db") as database:
            database.execute("CREATE VIRTUAL TABLE texts USING fts5(text, content='', tokenize='porter unicode61')")
            database.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", enumerate(texts))
            database.execute("INSERT INTO texts (texts) VALUES ('optimize')")
        database.close()

    def open(self, path, variant, threads, ids):
        execute = self.library.connect(path / "index.db").execute

        def one(text, k):
            query = " OR ".join(f'"{word}"' for word in words_of(text)) or '""'
            rows = execute("SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY bm25(texts) LIMIT ?", (query, k))
            return [ids[number] for (number,) in rows]

        return Searches(one)


class LanceDb(Engine):
    module = "lancedb"
    builds = ("stored",)

    def build(self, ids, texts, path, stored):
        import pyarrow
        from lancedb.index import FTS

        table = self.library.connect(path).create_table("texts", pyarrow.table({"id": ids, "text": texts}))
        table.create_index("text", config=FTS(stem=True, remove_stop_words=True))

    def open(self, path, variant, threads, ids):
        search = self.library.connect(path).open_table("texts").search

        def one(text, k):
            found = search(NOT_A_WORD.sub(" ", text), query_type="fts").select(["id", "_score"]).limit(k)
            return found.to_arrow()["id"].to_pylist()

        return Searches(one)


class RankBm25(Engine):
    module = "rank_bm25"

    def tokenize(self, texts):
        import Stemmer

        return list(map(Stemmer.Stemmer("english").stemWords, map(words_of, texts)))

    def build(self, ids, texts, path, stored):
        path.mkdir()
        (path / "index.pickle").write_bytes(pickle.dumps(self.library.BM25Okapi(self.tokenize(texts), k1=K1, b=B)))

    def open(self, path, variant, threads, ids):
        index = pickle.loads((path / "index.pickle").read_bytes())
        return Searches(lambda text, k: index.get_top_n(self.tokenize([text])[0], ids, k))


REFERENCES = {"sqlite": Fts5, "lancedb": LanceDb, "rank_bm25": RankBm25}
