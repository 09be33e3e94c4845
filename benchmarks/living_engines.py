"""eliteness and tantivy with filters, fields, phrases and small commits."""

from benchmarks.engines import NOT_A_WORD, Eliteness, Tantivy

SHARES = {"0.1%": 1, "10%": 100, "90%": 900}
"""Each document has a bucket below 1,000, and a filter passes those below these."""
TITLE_WEIGHT = 2.0


class LivingEliteness(Eliteness):
    variants = ("batch", "one call a query")

    def build(self, rows, path, kind):
        self.library.Index.create(path).add(rows, threads=1)

    def open(self, path, variant, task):
        index = self.library.Index.open(path)
        options = {"where": {"bucket": {"lt": SHARES[task]}}} if task in SHARES else {}
        options |= {"model": self.library.BM25F({"title": TITLE_WEIGHT})} if task == "fields" else {}
        options |= {"syntax": True} if task == "phrases" else {}

        def search(queries, k):
            texts = [f'"{text}"' for text in queries] if task == "phrases" else queries
            if variant == "batch":
                return index.search_many(texts, k, threads=1, **options)
            return [index.search(text, k, **options) for text in texts]

        return search

    def committer(self, path):
        return self.library.Index.open(path).add


class LivingTantivy(Tantivy):
    variants = ("filters as terms, titles boosted", "filters as ranges, titles not boosted")

    def build(self, rows, path, kind):
        """Phrases need positions, and stop words kept. The other tasks get neither, which is quicker."""
        tantivy, schema = self.library, self.library.SchemaBuilder()
        schema.add_text_field("id", stored=True, tokenizer_name="raw", index_option="basic")
        for field in "title", "text":
            schema.add_text_field(
                field, tokenizer_name="english", index_option="position" if kind == "phrases" else "freq"
            )
        schema.add_text_field("passes", tokenizer_name="raw", index_option="basic")
        schema.add_integer_field("bucket", indexed=True, fast=True)
        path.mkdir()
        writer = self._registered(tantivy.Index(schema.build(), path=str(path)), kind).writer(1_000_000_000, 1)
        for row in rows:
            writer.add_document(self._document(row))
        writer.commit()
        writer.wait_merging_threads()

    def _registered(self, index, kind):
        index.register_tokenizer("english", self.analyzer(kind != "phrases"))
        return index

    def open_index(self, path, kind):
        return self._registered(self.library.Index.open(str(path)), kind)

    def _document(self, row):
        document = self.library.Document()
        for field in row.keys() - {"bucket"}:
            document.add_text(field, row[field])
        document.add_integer("bucket", row["bucket"])
        for name in (name for name, limit in SHARES.items() if row["bucket"] < limit):
            document.add_text("passes", name)
        return document

    def open(self, path, variant, task):
        tantivy = self.library
        index, query, occur = self.open_index(path, task), tantivy.Query, tantivy.Occur
        analyze, searcher, schema = self.analyzer(task != "phrases").analyze, index.searcher(), index.schema

        def any_of(text, field):
            return [
                (occur.Should, query.term_query(schema, field, word, index_option="freq")) for word in analyze(text)
            ]

        if task in SHARES:
            by_range = query.range_query(schema, "bucket", tantivy.FieldType.Integer, 0, SHARES[task] - 1)
            by_term = query.term_query(schema, "passes", task, index_option="basic")
            passing = query.const_score_query(by_term if variant == self.variants[0] else by_range, 0.0)

        def build_query(text):
            if task == "phrases":
                return index.parse_query(f'"{NOT_A_WORD.sub(" ", text)}"', ["text"])
            if task == "fields":
                titles = any_of(text, "title")
                if variant == self.variants[0]:
                    titles = [(should, query.boost_query(term, TITLE_WEIGHT)) for should, term in titles]
                return query.boolean_query(titles + any_of(text, "text"))
            return query.boolean_query([(occur.Must, query.boolean_query(any_of(text, "text"))), (occur.Must, passing)])

        return lambda queries, k: [searcher.search(build_query(text), k, count=False).hits for text in queries]

    def committer(self, path):
        writer = self.open_index(path, "plain").writer(50_000_000, 1)

        def commit(rows):
            for row in rows:
                writer.add_document(self._document(row))
            writer.commit()

        return commit


ENGINES = {"eliteness": LivingEliteness, "tantivy": LivingTantivy}
