"""Helpers that make files of each format, and index them."""

import io
import zipfile

import numpy as np

from eliteness import Index, read


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def indexed(*sources, options=None, **read_options):
    """Index some sources, and return the documents that hold the word "tea", by id and in reading order."""
    index = Index(**options or {})
    index.add(read(*sources, **read_options))
    return {hit.id: hit.document for hit in index.search("tea", 10**6, model="bim")}


def texts_by_id(index):
    """Return the searched text of every document of an index, by id."""
    reader = index._searcher.reader
    parts = zip(reader.doc_bases, index._searcher.snapshot.leaves, strict=True)
    numbers = [first + number for first, part in parts for number in part.live_doc_ids().tolist()]
    texts = dict(zip(reader.ids(np.array(numbers, np.uint32)), map(reader.searched_text, numbers), strict=True))
    assert len(texts) == len(index)
    assert all(id_ in index for id_ in texts)
    return texts


def tree(folder, files):
    """Write files, given by their relative paths, into a folder, and return the folder."""
    for name, content in files.items():
        write(folder / name, content)
    return folder


def saved(save):
    """Return the bytes that a function writes to the file that it is given."""
    save(content := io.BytesIO())
    return content.getvalue()


def archive(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        for name, data in members.items():
            file.writestr(name, data, zipfile.ZIP_STORED if name == "mimetype" else None)
    return content.getvalue()


def opendocument(body, kind="text"):
    prefixes = {name: name for name in ("office", "text", "table", "presentation")} | {"draw": "drawing"}
    spaces = " ".join(
        f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in prefixes.items()
    )
    content = f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    return archive(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}>{content}</office:document-content>",
        }
    )


def workbook(**sheets):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def parquet(rows):
    import pyarrow.parquet

    return saved(lambda file: pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file))


def pdf(*pages):
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    with PdfPages(content := io.BytesIO()) as file:
        for text in pages:
            (figure := Figure()).text(0.1, 0.5, text)
            file.savefig(figure)
    return content.getvalue()
