"""scikit-learn transformers that give BM25 weights. They need the extra `sklearn`.

A document's row of weights times a query's row of counts is BM25's score.
"""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, Self

import numpy as np
from scipy import sparse

from eliteness._util.arguments import show, strings
from eliteness._util.arrays import Array, offsets_of
from eliteness._util.extras import needing
from eliteness.analysis.analyzer import STOP_MARK, Analyzer, analyzer_for, display_term
from eliteness.analysis.config import OPTIONS, Tokenize, config_of
from eliteness.analysis.scan import Scanned
from eliteness.analysis.vocabulary import StringInterner, Vocabulary
from eliteness.errors import ArgumentError
from eliteness.models import BM25, Corpus
from eliteness.strings import Strings, StringTable, encode

with needing("a scikit-learn estimator", "sklearn", "scikit-learn"):
    from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
    from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

_TEXTS_PER_BATCH, _ROWS_PER_CHUNK = 4096, 512
_STOP_WORD, _UNKNOWN = -1, -2


class BM25Transformer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[misc,call-arg]
    """Turn a matrix of counts into a sparse matrix of BM25 weights, as `TfidfTransformer` does for TF-IDF.

    A document's length is the sum of its row.

    Args:
        k1: How slowly the repeats of a word stop adding to its weight: 0 or more.
        b: How far length counts against a document, from 0 to 1.

    Attributes:
        idf_: The idf of each column, after `fit`.
        average_length_: The average length of the fitted documents.

    Example:
        >>> print(BM25Transformer().fit_transform([[3, 1, 0], [0, 1, 1]]).toarray().round(2))
        [[1.07 0.16 0.  ]
         [0.   0.21 0.82]]
    """

    def __init__(self, *, k1: float = 1.5, b: float = 0.75) -> None:
        self.k1, self.b = k1, b

    def fit(self, X: Any, y: object = None) -> Self:  # noqa: N803
        """Learn the idfs and the average length, and return this transformer.

        Args:
            X: Counts of 0 or more, with a row for each document and a column for each term.
            y: Ignored.
        """
        return self._fit(self._counts(X, reset=True))

    def transform(self, X: Any) -> Any:  # noqa: N803
        """Return the BM25 weights of counts, as a CSR matrix.

        Args:
            X: Counts of 0 or more, with a row for each document and a column for each term.
        """
        check_is_fitted(self)
        return self._weigh(self._counts(X, reset=False))

    def fit_transform(self, X: Any, y: object = None) -> Any:  # noqa: N803
        """Fit counts, and return their BM25 weights as a CSR matrix.

        Args:
            X: Counts of 0 or more, with a row for each document and a column for each term.
            y: Ignored.
        """
        return self._fit(counts := self._counts(X, reset=True))._weigh(counts)

    def _counts(self, matrix: Any, reset: bool) -> Any:
        counts = sparse.csr_matrix(validate_data(self, matrix, accept_sparse="csr", dtype="numeric", reset=reset))
        check_non_negative(counts, type(self).__name__)
        if not (counts.has_canonical_format and counts.data.all()):
            counts = counts.copy()
            counts.sum_duplicates()
            counts.eliminate_zeros()
        return counts

    def _fit(self, counts: Any) -> Self:
        df = np.bincount(counts.indices, minlength=counts.shape[1]).astype(np.float64)
        self.idf_ = BM25(self.k1, self.b).idf(df, counts.shape[0])
        self.average_length_ = float(counts.data.sum(dtype=np.float64)) / counts.shape[0] or 1.0
        return self

    def _weigh(self, counts: Any, lengths: Any = None) -> Any:
        model = BM25(self.k1, self.b)
        lengths = np.asarray(counts.sum(axis=1) if lengths is None else lengths, np.float64).ravel()
        factors = model.length_factor(lengths, Corpus(len(lengths), self.average_length_))
        weights = np.empty(counts.nnz, np.float32 if counts.dtype == np.float32 else np.float64)
        # Rows are weighted in chunks, so that the formula's intermediate arrays stay in the processor's cache.
        for start in range(0, len(lengths), _ROWS_PER_CHUNK):
            offsets = counts.indptr[start : start + _ROWS_PER_CHUNK + 1]
            entries = slice(offsets[0], offsets[-1])
            tfs = counts.data[entries] / np.repeat(factors[start : start + _ROWS_PER_CHUNK], np.diff(offsets))
            weights[entries] = model.saturate(tfs) * self.idf_.take(counts.indices[entries])
        return sparse.csr_matrix((weights, counts.indices.copy(), counts.indptr.copy()), counts.shape)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _lengths(columns: Array, offsets: Array, is_form: Array) -> Array:
    """Return each text's number of words, less its stop words and forms. As in an index, any word makes it 1."""
    lengths = np.diff(offsets_of((columns != _STOP_WORD) & ~is_form, np.int64)[offsets])
    return np.asarray(np.maximum(lengths, np.diff(offsets) > 0))


class BM25Vectorizer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[misc,call-arg]
    """Turn texts into a sparse matrix of BM25 weights, with the analysis of an `Index`. Stop words have no columns.

    Args:
        k1: How slowly the repeats of a word stop adding to its weight: 0 or more.
        b: How far length counts against a document, from 0 to 1.
        language: The name or ISO code of a language, which sets the defaults of the stages below, as for `Index`.
        code: Whether the texts are source code, which has no stop words unless `stopwords` lists some.
        tokenizer: A function from a text to its tokens. They pass only through the stages that you turn on.
        lowercase: Whether to fold case, or a function from word to word that does it.
        fold_accents: Whether to fold accents, or a function from word to word that does it.
        stopwords: A list that replaces the language's stop words, or `[]` for none.
        stem: Whether to apply the Snowball stemmer, or a function from word to word that replaces it.

    Attributes:
        vocabulary_: The column of each term, after `fit`.
        transformer_: The fitted `BM25Transformer`.

    Example:
        >>> vectorizer = BM25Vectorizer(k1=1.2)
        >>> weights = vectorizer.fit_transform(["Green tea", "Black coffee"])
        >>> vectorizer.get_feature_names_out().tolist()
        ['black', 'coffe', 'green', 'tea']
        >>> (weights @ vectorizer.count(["teas"]).T).toarray().round(2).tolist()
        [[0.69], [0.0]]
    """

    def __init__(
        self,
        *,
        k1: float = 1.5,
        b: float = 0.75,
        language: str = "english",
        code: bool = False,
        tokenizer: Tokenize | None = None,
        lowercase: Any = None,
        fold_accents: Any = None,
        stopwords: Iterable[str] | None = None,
        stem: Any = None,
    ) -> None:
        self.k1, self.b, self.language, self.code, self.tokenizer = k1, b, language, code, tokenizer
        self.lowercase, self.fold_accents, self.stopwords, self.stem = lowercase, fold_accents, stopwords, stem

    def fit(self, raw_documents: Iterable[str], y: object = None) -> Self:
        """Learn the vocabulary, the idfs and the average length, and return this vectorizer.

        Args:
            raw_documents: A list or a column of texts.
            y: Ignored.

        Raises:
            ArgumentError: The texts have no words, or only stop words.
        """
        self._learn(raw_documents)
        return self

    def fit_transform(self, raw_documents: Iterable[str], y: object = None) -> Any:
        """Fit texts, and return their BM25 weights as a CSR matrix.

        Args:
            raw_documents: A list or a column of texts.
            y: Ignored.
        """
        counts, lengths = self._learn(raw_documents)
        return self.transformer_._weigh(counts, lengths)

    def transform(self, raw_documents: Iterable[str]) -> Any:
        """Return the BM25 weights of texts, as a CSR matrix.

        Args:
            raw_documents: A list or a column of texts.
        """
        columns, offsets, is_form = self._known_columns(raw_documents)
        # Words that were not fitted have no column, and still make a text longer.
        return self.transformer_._weigh(self._counts(columns, offsets), _lengths(columns, offsets, is_form))

    def count(self, raw_documents: Iterable[str]) -> Any:
        """Return the counts of the fitted terms in texts, as a CSR matrix. Use this for queries.

        Args:
            raw_documents: A list or a column of texts.
        """
        return self._counts(*self._known_columns(raw_documents)[:2])

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Return the term of each column.

        Args:
            input_features: Ignored.
        """
        check_is_fitted(self)
        return np.array(list(map(display_term, self.vocabulary_)), object)

    def _learn(self, texts: Iterable[str]) -> tuple[Any, Array]:
        """Fit texts, and return their counts and their lengths."""
        vocabulary = Vocabulary(self._analyzer())
        tokens, offsets, is_form = self._tokens(texts, vocabulary.add)
        terms = vocabulary.terms.strings.take(np.arange(vocabulary.terms.count, dtype=np.uint32))
        if not (names := sorted(term for term in terms if term[0] != STOP_MARK)):
            raise ArgumentError("the texts have no words, or only stop words")
        self.vocabulary_ = dict(zip(names, range(len(names)), strict=True))
        # The fitted words are kept, so that later texts need only their new words stemmed.
        self._words = StringTable.build(Strings.concatenate([vocabulary.words.strings]))
        self._word_columns = self._columns_of(terms).take(vocabulary.word_terms)
        counts = self._counts(columns := self._word_columns.take(tokens), offsets)
        self.transformer_ = BM25Transformer(k1=self.k1, b=self.b)._fit(counts)
        lengths = _lengths(columns, offsets, is_form)
        self.transformer_.average_length_ = float(lengths.mean())
        return counts, lengths

    def _known_columns(self, texts: Iterable[str]) -> tuple[Array, Array, Array]:
        """Return what `_tokens` does, with each word's fitted column in place of its id."""
        check_is_fitted(self)
        words = StringInterner()
        tokens, offsets, is_form = self._tokens(texts, lambda scanned: words.add(scanned.text, scanned.spans))
        fitted = self._words.find(words.strings)
        word_columns, new = self._word_columns.take(fitted), np.flatnonzero(fitted < 0).astype(np.uint32)
        word_columns[new] = self._columns_of(self._analyzer().terms(words.strings.take(new)))
        return word_columns.take(tokens), offsets, is_form

    def _columns_of(self, terms: list[str]) -> Array:
        column = self.vocabulary_.get
        return np.array([_STOP_WORD if term[0] == STOP_MARK else column(term, _UNKNOWN) for term in terms], np.int32)

    def _counts(self, columns: Array, offsets: Array) -> Any:
        shape = len(offsets) - 1, len(self.vocabulary_)
        counts = sparse.csr_matrix(((columns >= 0).astype(np.int32), np.maximum(columns, 0), offsets.copy()), shape)
        counts.eliminate_zeros()
        counts.sum_duplicates()
        return counts

    def _analyzer(self) -> Analyzer:
        return analyzer_for(*config_of(**{name: getattr(self, name) for name in OPTIONS}))

    def _tokens(self, texts: Iterable[str], word_ids_of: Callable[[Scanned], Array]) -> tuple[Array, Array, Array]:
        """Return the id of each word of the texts, the offset of each text among them, and which are forms."""
        if isinstance(texts, str | bytes) or hasattr(texts, "columns"):
            raise ArgumentError(f"expected a list or a column of texts, not {show(texts)}")
        scanner, remaining = self._analyzer().scanner, iter(texts)
        tokens, sizes, is_form = [np.zeros(0, np.uint32)], [np.zeros(0, np.uint32)], [np.zeros(0, np.bool_)]
        while batch := strings("the texts", islice(remaining, _TEXTS_PER_BATCH)):
            words = scanner.scan(list(map(encode, batch)))
            tokens.append(word_ids_of(words))
            sizes.append(np.diff(words.offsets))
            is_form.append(words.extents > 0)
        return np.concatenate(tokens), offsets_of(np.concatenate(sizes), np.int64), np.concatenate(is_form)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
