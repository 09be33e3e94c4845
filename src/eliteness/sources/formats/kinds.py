"""The suffixes of the formats that are read, and of the kinds of file that are not."""

from eliteness.sources.formats import code

_READ = {
    "jsonl": ".jsonl .ndjson .jsonlines",
    "json": ".json",
    "csv": ".csv",
    "tsv": ".tsv .tab",
    "parquet": ".parquet .pq",
    "excel": ".xlsx .xlsm .xltx .xlsb .xls .ods .ots",
    "text": ".rst",
    "markdown": ".md .markdown .mdx .qmd .rmd",
    "code": code.SUFFIXES,
    "notebook": ".ipynb",
    "html": ".html .htm .xhtml",
    "mail": ".eml .mbox .mbx .mht .mhtml",
    "pdf": ".pdf",
    "word": ".docx .docm .dotx .doc",
    "powerpoint": ".pptx .pptm .ppsx .potx .ppt .pps",
    "opendocument": ".odt .ott .fodt .odp .otp .fodp .odg .fodg .fods",
    "rtf": ".rtf",
    "epub": ".epub",
}
_NOT_READ = {
    "binary": ".pyc .so .dll .exe .jar .class .o .wasm .woff .woff2 .ttf .otf",
    "an image": ".png .jpg .jpeg .gif .webp .svg .ico .bmp .tif .tiff .heic .avif .psd",
    "audio or video": ".mp3 .wav .flac .ogg .m4a .mp4 .mov .avi .mkv .webm",
    "an archive": ".zip .tar .tgz .7z .rar .bz2 .xz .zst .whl .iso .dmg",
    "a database": ".sqlite .sqlite3 .mdb .accdb .dbf .duckdb",
    "an Outlook file": ".pst .ost",
    "an Apple Mail file": ".emlx",
    "a OneNote file": ".one",
    "a Visio file": ".vsd .vsdx",
    "a Pages or Numbers file": ".pages .numbers",
    "a WordPerfect or Works file": ".wpd .wps",
    "a Kindle book": ".mobi .azw .azw3",
    "PostScript": ".ps .eps",
    "a DjVu or XPS file": ".djvu .xps .oxps",
    "compiled help": ".chm",
    "an Arrow, Avro or ORC table": ".arrow .feather .avro .orc",
}
FORMATS = tuple(_READ)
FORMAT_BY_SUFFIX = {suffix: format for format, suffixes in _READ.items() for suffix in suffixes.split()}
REASON_BY_SUFFIX = {
    suffix: kind if kind == "binary" else f"{kind}, which is not read"
    for kind, suffixes in _NOT_READ.items()
    for suffix in suffixes.split()
}
"""A folder's file that has one of these suffixes is skipped without being opened."""
