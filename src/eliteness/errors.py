"""The errors that the library raises, and its one warning."""


class ElitenessError(Exception):
    """The base class of every error that the library raises.

    The library prints nothing, except a bar on standard error with `progress=True`.

    Example:
        >>> try:
        ...     Index().search("tea", model="bm25:b=2")
        ... except ElitenessError as error:
        ...     print(f"{type(error).__name__}: {error}")
        ArgumentError: b must be a finite number from 0 to 1, not 2.0
    """


class ArgumentError(ElitenessError, ValueError):
    """A parameter has a value that cannot be used."""


class InputError(ElitenessError, ValueError):
    """A document, or a file of documents, queries, judgments or results, cannot be read.

    The message gives the document's position, or the file and line.
    """


class SourceWarning(UserWarning):
    """Some text of a source was not indexed, or a source that the index remembers is missing. The rest was read.

    Example:
        >>> import warnings
        >>> with open("examples/broken.jsonl", "w") as file:
        ...     print("{not JSON", file=file)
        >>> with warnings.catch_warnings(record=True) as caught:
        ...     warnings.simplefilter("always", SourceWarning)
        ...     added = Index().add(read("examples"))
        >>> added, [warning.category.__name__ for warning in caught]
        (10, ['SourceWarning'])
    """


class NotFoundError(ArgumentError, LookupError):
    """No document has an id or a word that was asked for."""


class MissingExtraError(ElitenessError, ImportError):
    """A feature needs a library that is not installed. For a kind of file, the error is an `InputError` instead."""


class NotStoredError(ElitenessError):
    """A feature needs the documents, and the index was created with `store=False`.

    Those features are documents, snippets, phrases, feedback, and filters on anything but the id. It is also raised
    when pickled hits are asked for more than their ids and scores.
    """


class ClusterError(ElitenessError):
    """Ray, or a shard on it, cannot be reached."""


class StorageError(ElitenessError):
    """An index cannot be created, read or written: its folder is unusable, the disk is full, or its format is newer."""


class IndexNotFoundError(StorageError, FileNotFoundError):
    """There is no index at the path."""


class IndexLockedError(StorageError):
    """Another writer, or another task's transaction, holds the index."""


class StemmerChangedError(StorageError):
    """The installed stemmer, or a function of yours, may not give the terms that the index holds.

    Install the release that the message names, or call `Index.compact`, which stems the stored documents again.
    """


class DamagedIndexError(StorageError):
    """A file of the index is missing, cut short or altered. It is raised when that part of the file is first read."""

    @classmethod
    def of(cls, file: object, cause: object) -> "DamagedIndexError":
        """Make the error for one file.

        Args:
            file: The name of the file.
            cause: What is wrong with it.
        """
        return cls(f"the index file {file} is damaged: {cause}")
