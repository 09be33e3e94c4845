"""The rules of a snippet in plain Python, for texts of one section."""

import re
from bisect import bisect_left
from itertools import chain, pairwise

from eliteness.results.highlights import add_span, matching_words
from eliteness.strings import decode, encode

PASSAGE, BEFORE, MAX_PART = 240, 40, 300


def edge_near(text, offset):
    if not 0 < offset < len(text):
        return max(min(offset, len(text)), 0)
    gap = re.compile(r"\W").search(text, offset, offset + PASSAGE)
    return gap.end() if gap else offset


def snippet_parts(text, is_code, within, sought, analyzer):
    within = None if sought.phrases else within
    low, high = 0, len(text)
    if within:
        low, high = edge_near(text, within[0] - PASSAGE), edge_near(text, within[1] + PASSAGE)
    content = encode(text[low:high])
    words, spans = analyzer.scanner.split(text[low:high]), analyzer.scanner.word_spans(content)
    terms, (starts, ends) = analyzer.terms(words), spans.T.tolist()
    matches = [i for i, term in enumerate(terms) if term in sought.terms or term in sought.typed]
    chosen = [i for i in matches if terms[i] in sought.typed] or matches
    extents = analyzer.scanner.split_with_extents(text[low:high])[1] or [0] * len(terms)
    chosen = sorted(matching_words(terms, extents, sought.phrases)) or chosen
    if within:
        chosen = [
            i for i in chosen if len(encode(text[low : within[0]])) <= starts[i] < len(encode(text[low : within[1]]))
        ]

    def coverage(first):
        near = [terms[i] for i in chosen if i >= first and starts[i] < starts[first] + PASSAGE - BEFORE]
        return len(set(near)), len(near)

    first_match = starts[max(chosen, key=coverage)] if chosen else 0
    earliest = min(first_match - BEFORE, len(content) - PASSAGE)
    start = min([first_match, *starts[bisect_left(starts, earliest) :][:1]]) if earliest > 0 else 0
    if is_code and start and first_match - (line := content.rfind(b"\n", 0, first_match) + 1) < PASSAGE // 2:
        start = min(line, content.find(b"\n", start - 1) + 1 or line)
    end = len(content)
    if end > start + PASSAGE:
        last = bisect_left(starts, start + PASSAGE)
        end = max([start, *ends[max(last - 2, 0) : last]])
    marked = []
    for i in matches:
        if start <= starts[i] < end:
            add_span(marked, starts[i], min(ends[i], end))
    parts = [("…\n" if is_code else "… ", False)] * (start > 0 or low > 0)
    for index, (left, right) in enumerate(pairwise([start, *chain(*marked), end])):
        part = decode(content[left:right])
        part = part if is_code else re.sub(r"\s+", " ", part)
        part = part.lstrip() if left == start and not is_code else part
        part = part.rstrip() if right == end else part
        parts += [(part[:MAX_PART] + "…" * (len(part) > MAX_PART), index % 2 == 1)] * bool(part)
    return (*parts, *[(" …", False)] * (end < len(content) or high < len(text)))
