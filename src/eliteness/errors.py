"""Everything that the library raises or warns of."""


class ElitenessError(Exception):
    """The base of every error."""


class ArgumentError(ElitenessError, ValueError):
    """A parameter has a value that cannot be used."""


class InputError(ElitenessError, ValueError):
    """A document, or a file of documents or queries, cannot be read."""


class SourceWarning(UserWarning):
    """Some text of a source was not indexed, or a source that the index remembers is missing. The rest was read."""


class NotFoundError(ArgumentError, LookupError):
    """No document has an id or a word that was asked for."""


class MissingExtraError(ElitenessError, ImportError):
    """A feature needs a library that is not installed."""


class NotStoredError(ElitenessError):
    """A feature needs the documents, and the index was made with `store=False`, or the hits were pickled."""


class ClusterError(ElitenessError):
    """Ray, or a shard on it, cannot be reached."""


class StorageError(ElitenessError):
    """An index cannot be created, read or written."""


class IndexNotFoundError(StorageError, FileNotFoundError):
    """There is no index at the path."""


class IndexLockedError(StorageError):
    """Another writer holds the index."""


class StemmerChangedError(StorageError):
    """The installed stemmer may not give the stems that the index holds."""


class DamagedIndexError(StorageError):
    """A file of the index is missing, cut short or altered."""

    @classmethod
    def of(cls, file: object, cause: object) -> "DamagedIndexError":
        return cls(f"the index file {file} is damaged: {cause}")
