"""Reading Word, PowerPoint, OpenDocument, RTF and EPUB files."""

import json
import posixpath
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.parsers import expat

from eliteness.errors import InputError
from eliteness.sources.errors import Skip, require_extra
from eliteness.sources.formats import html
from eliteness.sources.formats.passages import Line, Prose, renumbered, titled
from eliteness.sources.formats.text import lines_of
from eliteness.sources.io.decoding import decode
from eliteness.sources.io.limits import check_archive

MAX_XML_BYTES = 2**28
_PART_WITH_TEXT = re.compile(r"(?:word/(?:document|foot|end|header|comments)|ppt/(?:notesS|s)lides/)\w*\.xml")
_COMMENT_LABEL = re.compile(r"<strong>[Cc]omment(?: \(([^<]*)\))?:</strong>")
_HEADER = re.compile("<header>.*?</header>", re.DOTALL)
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_ODF_PARAGRAPHS = (f"{_TEXT}p", f"{_TEXT}h")
_ODF_SPACES = {f"{_TEXT}s": " ", f"{_TEXT}tab": " ", f"{_TEXT}line-break": "\n"}
_ODF_UNSEEN = (f"{_TEXT}tracked-changes", f"{_TEXT}page-number")
_RTF_ASIDE = re.compile(r"\{(?:\\\*)?\\(?:header[lrf]?|footer[lrf]?|footnote|annotation|shptxt)(?![a-z])")
_RTF_BRACE = re.compile(r"\\.|[{}]")


def read_word(content: IO[bytes], path: str, skip: Skip) -> Iterator[Prose]:
    document, title = _open(content, path, "doc")
    page = _COMMENT_LABEL.sub(r"\1", document.to_html())
    if "document truncated]" in page:
        skip("a part of it", "it is nested too deeply", True)
    page = _HEADER.sub("", page) + "".join(_HEADER.findall(page))  # The first paragraph is then the body's.
    yield titled(renumbered(html.page_of(page)[0]), "paragraph", title)


def read_powerpoint(content: IO[bytes], path: str, skip: Skip) -> Iterator[Prose]:
    """Yield the slides, from the library's model of them. Its HTML leaves out the empty ones, and so their numbers."""
    document, title = _open(content, path, "ppt")
    slides = json.loads(document.to_ir_json())["sections"]
    parts = ([slide.get("elements"), slide.get("speaker_notes")] for slide in slides)
    yield titled(_lines_of_slides([list(_slide_lines(part)) for part in parts]), "page", title)


def _open(content: IO[bytes], path: str, old_format: str) -> tuple[Any, str | None]:
    """Return a Microsoft Office document and its title."""
    require_extra(path, "Word" if old_format == "doc" else "PowerPoint", "word")
    from office_oxide import Document

    title = None
    if is_archive := check_archive(path, content, MAX_XML_BYTES):
        with zipfile.ZipFile(content) as archive:
            for name in filter(_PART_WITH_TEXT.fullmatch, archive.namelist()):
                expat.ParserCreate().Parse(archive.read(name), True)  # The library would stop at an error, unremarked.
            with suppress(KeyError, ElementTree.ParseError):
                title = ElementTree.fromstring(archive.read("docProps/core.xml")).findtext("{*}title")
    format: Any = old_format + "x" * is_archive
    content.seek(0)
    document = Document.from_bytes(content.read(), format)
    if not is_archive and '"text_truncated":true' in document.to_ir_json():
        raise InputError(f"{path}: only a part of it can be read: save it as .{old_format}x")
    return document, title


def _slide_lines(node: Any) -> Iterator[Line]:
    """Yield the paragraphs at any depth of a part of a slide, and the descriptions of its pictures."""
    if isinstance(node, list):
        yield from (line for child in node for line in _slide_lines(child))
    elif isinstance(node, dict):
        is_paragraph = node.get("type") in ("paragraph", "heading")
        runs = (
            [run.get("text", "\n") for run in node.get("content", ())] if is_paragraph else [node.get("alt_text") or ""]
        )
        if text := "".join(runs).strip():
            yield Line(0, text, True, text, 1) if node.get("type") == "heading" else Line(0, text)
        if not is_paragraph:
            yield from _slide_lines([child for key, child in node.items() if key != "data"])


def _lines_of_slides(slides: list[list[Line]]) -> list[Line]:
    """Number each slide's lines by the slide. One without a title is not under the title of the one before."""
    slides = [[lines[0]._replace(level=1), *lines[1:]] if lines else [] for lines in slides]
    return [line for number, lines in enumerate(slides, 1) for line in renumbered(lines, number)]


def read_opendocument(content: IO[bytes], path: str, skip: Skip) -> Iterator[Prose]:
    """Yield a text, or the slides of a presentation. A flat file has all the parts in one piece of XML."""
    if check_archive(path, content, MAX_XML_BYTES):
        with zipfile.ZipFile(content) as archive:
            if b"encryption-data" in archive.read("META-INF/manifest.xml"):
                raise InputError(f"{path}: it has a password")
            root = ElementTree.Element("document")
            names = [name for name in ("content.xml", "styles.xml", "meta.xml") if name in archive.namelist()]
            root.extend([part for name in names for part in ElementTree.fromstring(archive.read(name))])
    else:
        root = ElementTree.parse(content).getroot()
    title = root.findtext("{*}meta/{*}title")
    if slides := root.findall("{*}body/*/{*}page"):
        yield titled(_lines_of_slides([list(_odf_lines(slide)) for slide in slides]), "page", title)
    else:
        parts = root.findall("{*}body") + root.findall("{*}master-styles")  # The second has the headers and footers.
        yield titled(renumbered(line for part in parts for line in _odf_lines(part)), "paragraph", title)


def _odf_lines(element: ElementTree.Element, level: int = 0) -> Iterator[Line]:
    """Yield the paragraphs of an element. Notes, comments and frames follow the paragraph that they are in."""
    if element.tag in _ODF_PARAGRAPHS:
        asides: list[ElementTree.Element] = []
        level = int(element.get(f"{_TEXT}outline-level", 1)) if element.tag == f"{_TEXT}h" else level
        if text := _odf_text(element, asides).strip():
            yield Line(0, text, True, text if level else "", level)
        yield from (line for aside in asides for line in _odf_lines(aside))
    elif element.tag not in _ODF_UNSEEN:
        is_title = any(key.endswith("}class") and value == "title" for key, value in element.items())
        yield from (line for child in element for line in _odf_lines(child, level or int(is_title)))


def _odf_text(element: ElementTree.Element, asides: list[ElementTree.Element]) -> str:
    texts = [_ODF_SPACES.get(element.tag) or element.text or ""]
    for child in element:
        if child.tag == f"{_TEXT}note" or child.tag in _ODF_UNSEEN or not child.tag.startswith(_TEXT):
            asides.append(child)
        else:
            texts.append(_odf_text(child, asides))
        texts.append(child.tail or "")
    return "".join(texts)


def read_rtf(content: IO[bytes], path: str, skip: Skip) -> Iterator[Prose]:
    from striprtf.striprtf import rtf_to_text

    source = _with_asides_last(decode(content.read()))
    text = rtf_to_text(source, errors="replace")  # type: ignore[no-untyped-call]
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # RTF writes an emoji as two halves.
    yield Prose(renumbered(lines_of(text.replace("\n", "\n\n"))), "paragraph")


def _with_asides_last(rtf: str) -> str:
    """Repeat the headers, notes, comments and text boxes as plain groups at the end, since striprtf skips them."""
    asides = []
    for start in _RTF_ASIDE.finditer(rtf):
        depth = 1
        for brace in _RTF_BRACE.finditer(rtf, start.end()):
            if not (depth := depth + (brace[0] == "{") - (brace[0] == "}")):
                asides.append(r"{\par " + rtf[start.end() : brace.end()])
                break
    body, end, _ = rtf.rpartition("}")
    return body + "".join(asides) + end if end else rtf


def read_epub(content: IO[bytes], path: str, skip: Skip) -> Iterator[Prose]:
    """Yield the chapters of a book, which are HTML, in reading order."""
    check_archive(path, content, MAX_XML_BYTES)
    with zipfile.ZipFile(content) as archive:
        container = ElementTree.fromstring(archive.read("META-INF/container.xml"))
        package_path = container.findall(".//{*}rootfile")[0].attrib["full-path"]
        package, folder = ElementTree.fromstring(archive.read(package_path)), posixpath.dirname(package_path)
        links = {item.get("id"): unquote(item.attrib["href"]) for item in package.findall(".//{*}item")}
        names, lines = set(archive.namelist()), []
        encrypted = archive.read("META-INF/encryption.xml").decode() if "META-INF/encryption.xml" in names else ""
        for id_ in dict.fromkeys(entry.get("idref") for entry in package.findall(".//{*}itemref")):
            if (name := posixpath.normpath(posixpath.join(folder, links.get(id_, "")))) not in names:
                skip(f"chapter {id_}", "it is missing", True)
            elif name in unquote(encrypted):
                raise InputError(f"{path}: it is encrypted")
            else:
                lines += html.page_of(decode(chapter := archive.read(name), html.declared_encoding(chapter)))[0]
    fields = {"author": package.findtext(".//{*}creator"), "description": package.findtext(".//{*}description")}
    about = {key: value[:1000] for key, value in fields.items() if value}
    yield titled(renumbered(lines), "paragraph", package.findtext(".//{*}title"), **about)
