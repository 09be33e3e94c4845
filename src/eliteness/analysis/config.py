"""An analyzer's configuration. An index keeps it, apart from a user's functions, which must be passed each time."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, NamedTuple, TypeAlias

import msgspec

from eliteness._util.arguments import boolean, show, strings
from eliteness.analysis.languages import LANGUAGES, language_named
from eliteness.analysis.stop_words import STOP_WORDS
from eliteness.errors import ArgumentError

WordFunction: TypeAlias = Callable[[str], str]
Tokenize: TypeAlias = Callable[[str], Iterable[str]]
OPTIONS = ("language", "code", "tokenizer", "lowercase", "fold_accents", "stopwords", "stem")
"""The arguments of `config_of`."""
WORD_RULES = 2
"""The version of the word rules that a new index gets. Any change to a text's terms needs a new version."""


class Functions(NamedTuple):
    """The stages that a user has replaced."""

    tokenizer: Tokenize | None = None
    lowercase: WordFunction | None = None
    fold_accents: WordFunction | None = None
    stem: WordFunction | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name, function in zip(self._fields, self, strict=True) if function is not None)


class AnalyzerConfig(msgspec.Struct, frozen=True):
    """The stored configuration. The flags switch the built-in stages, and `functions` names the replaced ones."""

    language: str
    code: bool
    lowercase: bool
    fold_accents: bool
    stopwords: tuple[str, ...]
    stem: bool
    functions: tuple[str, ...]
    word_rules: Annotated[int, msgspec.Meta(ge=1, le=WORD_RULES)] = 1


def config_of(
    language: object, code: object, stopwords: object, tokenizer: Any, **stages: Any
) -> tuple[AnalyzerConfig, Functions]:
    """Check a user's options. A stage that is None gets the language's default, or is off if there is a tokenizer."""
    language, code, is_built_in = language_named(language), boolean("code", code), tokenizer is None
    if not is_built_in and (code or not callable(tokenizer)):
        raise ArgumentError(f"tokenizer must be a function from a text to its tokens, without code: {show(tokenizer)}")
    functions = Functions(tokenizer, **{name: stage for name, stage in stages.items() if callable(stage)})
    flags = dict.fromkeys(stages, is_built_in)
    flags["fold_accents"] &= LANGUAGES[language].folds_accents
    flags |= {name: not callable(stage) and boolean(name, stage) for name, stage in stages.items() if stage is not None}
    flags["stem"] &= LANGUAGES[language].is_stemmed
    if stopwords is None:  # In code, "if", "not" and "for" are what one looks for.
        stopwords = STOP_WORDS[language].split() if is_built_in and not code else ()
    listed = tuple(strings("stopwords", stopwords))
    config = AnalyzerConfig(language, code, stopwords=listed, functions=functions.names, word_rules=WORD_RULES, **flags)
    return config, functions


def check_functions(config: AnalyzerConfig, functions: Functions) -> None:
    """Raise `ArgumentError` unless the functions replace the same stages as when the index was created."""
    for name, function in functions._asdict().items():
        if name in config.functions and not callable(function):
            raise ArgumentError(
                f"this index was made with a function of its own as {name}, and needs it again: "
                f"open it from Python, with Index.open(path, {name}=...)"
            )
        if name not in config.functions and function is not None:
            raise ArgumentError(f"this index was made without a function as {name}, and cannot take one now")
