"""Making files of each kind."""

import io

from eliteness import Index, read


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def indexed(*sources, options=None, **how):
    """By id, in the order of reading, the documents that hold the word tea."""
    index = Index(**options or {})
    index.add(read(*sources, **how))
    return {hit.id: hit.document for hit in index.search("tea", 10**6, model="bim")}


def saved(save):
    save(content := io.BytesIO())
    return content.getvalue()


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
