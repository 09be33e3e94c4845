"""Reading a file of synonyms."""

import os

from eliteness.errors import InputError
from eliteness.sources.formats.synonym_rules import parse_synonyms
from eliteness.sources.io.decoding import Text, open_input

MAX_CHARACTERS = 2**24


def read_synonyms(path: str | os.PathLike[str], *, encoding: str | None = None) -> dict[str, list[str]]:
    r"""Read a file of synonyms, for the option `synonyms` of a search.

    A line such as `car, automobile` makes its words find each other, and `car => taxi, cab` works one way. The file
    may also be CSV or TSV with a group in each row, or JSON.

    Args:
        path: The file, or "-" for standard input.
        encoding: Its encoding, if that is not Unicode.

    Returns:
        For each word or phrase, the others that it finds.

    Raises:
        InputError: The file cannot be read. The message names the line.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("synonyms.txt").write_text("car, automobile\ntv => television set")
        >>> read_synonyms("synonyms.txt")
        {'car': ['automobile'], 'automobile': ['car'], 'tv': ['television set']}
    """
    with open_input(path, encoding) as file:
        text = Text(file).read_all(MAX_CHARACTERS)
    try:
        return parse_synonyms(text)
    except InputError as error:
        raise InputError(f"{file.path}: {error}") from None
