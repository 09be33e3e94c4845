"""Finding in a document's text the passage that a model scored, to show it."""

import numpy as np

from eliteness._util.cancellation import checkpoint
from eliteness.analysis.analyzer import STOP_MARK, Analyzer
from eliteness.kernels.rescoring.gains import find_best_passage
from eliteness.kernels.rescoring.structs import PASSAGE_FACTOR
from eliteness.models import Model
from eliteness.query.encoding import encode
from eliteness.query.tree import QueryTree, without_synonyms
from eliteness.results.snippets import sections_of
from eliteness.scoring.plan import plan
from eliteness.scoring.statistics import IndexStatistics


def best_passage(statistics: IndexStatistics, model: Model, query: QueryTree, doc_id: int) -> tuple[int, int] | None:
    """Return the range of the searched text from the first match of the best passage to its last.

    Returns None if the model scores no passages, or if the document is only one passage long or has no match.
    """
    reader, rescoring = statistics.reader, model.rescoring(statistics.corpus)
    if not rescoring or not rescoring.options.passage:
        return None
    options, length = rescoring.options.passages, reader.lengths(np.array([doc_id])).item()
    if length <= options.words or not (encoded := encode([without_synonyms(query)])).terms:
        return None
    terms = statistics.look_up(encoded.terms)
    planned = plan(encoded, terms.doc_freqs, terms.weights(model), model)
    weights = np.maximum(planned.weights, 0) * rescoring.term_columns(terms)[PASSAGE_FACTOR][planned.terms]
    local_ids = {terms.names[term]: local_id for local_id, term in enumerate(planned.terms.tolist())}
    if not (matches := _find_matches(reader.searched_text(doc_id), local_ids, reader.analyzer)):
        return None
    match_terms, positions, starts, ends = np.array(matches, np.int64).T.copy()
    tfs = np.zeros(len(weights), np.uint32)
    first, last = find_best_passage(match_terms.astype(np.uint32), positions, weights, length, options, tfs)
    return starts.item(first), ends.item(last)


def _find_matches(text: str, local_ids: dict[str, int], analyzer: Analyzer) -> list[tuple[int, int, int, int]]:
    """Return each match's term, its position, and its start and end in the text."""
    matches, position = [], 0
    for low, high in sections_of(text):
        checkpoint()
        section = text[low:high]
        spans = analyzer.scanner.character_spans(section)
        for index, term in enumerate(analyzer.cached_terms(analyzer.split(section))):
            if term in local_ids:
                start, end = spans[index].tolist()
                matches.append((local_ids[term], position, low + start, low + end))
            position += term in local_ids or term[:1] != STOP_MARK
    return matches
