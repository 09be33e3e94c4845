"""Reading the text of a Word file, through python-docx."""

import re
from collections.abc import Iterator
from itertools import count
from typing import IO, Any

from eliteness.sources.errors import Skip
from eliteness.sources.formats.passages import Line
from eliteness.sources.io.limits import check_office_file

MAX_XML_BYTES = 2**28
_EXTRA_PARTS = re.compile("/(footnotes|endnotes|header|footer|comments)$")


def read_word(content: IO[bytes], path: str, skip: Skip) -> Iterator[list[Line]]:
    """Yield the paragraphs of the body, and then those of each other part.

    The XML is walked directly, since the library's paragraphs leave out tables, text boxes, notes and insertions.
    """
    from docx import Document
    from docx.oxml.ns import qn
    from docx.oxml.parser import parse_xml

    check_office_file(path, content, MAX_XML_BYTES)
    document = Document(content)
    headings = {style.style_id for style in document.styles if re.match("heading|title", style.name or "", re.I)}
    extras = [rel for rel in document.part.rels.values() if _EXTRA_PARTS.search(rel.reltype)]
    # Comments come last, so that they shift no other paragraph's number.
    extras.sort(key=lambda rel: rel.reltype.endswith("/comments"))
    text_of_tag = {qn("w:t"): "", qn("w:tab"): " ", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
    text_of_tag[qn("m:t")] = ""  # This holds the text of an equation.
    paragraph_numbers = count(1)
    for root in (document.element, *(parse_xml(rel.target_part.blob) for rel in extras)):
        # A text box is written twice, the second time for old programs.
        for copy in list(root.iter("{*}Fallback", qn("w:moveFrom"))):
            copy.clear()
        fragments: dict[Any, list[str]] = {paragraph: [] for paragraph in root.iter(qn("w:p"))}
        for element in root.iter(*text_of_tag):
            paragraph = next(element.iterancestors(qn("w:p")), None)
            fragments.get(paragraph, []).append(element.text or text_of_tag[element.tag])
        yield [
            Line(next(paragraph_numbers), text, heading=text if paragraph.style in headings else "")
            for paragraph, texts in fragments.items()
            if (text := "".join(texts).strip())
        ]
