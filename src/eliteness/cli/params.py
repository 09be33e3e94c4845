"""The options and argument types that several commands share."""

import glob
import json
import os
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import click

from eliteness.errors import ArgumentError
from eliteness.query.filters.typed import parse_typed

_Command = TypeVar("_Command", bound=Callable[..., None])

COUNT = click.IntRange(min=1)


class _Path(click.Path):
    """A path in which ~ is expanded, which the shells of Windows leave to the program.

    Click's own expansion would apply to every argument, queries included.
    """

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return str(value if os.path.lexists(value) else os.path.expanduser(value))  # noqa: PTH111


PATH = _Path()


def expand_wildcards(_context: click.Context, _argument: click.Parameter, paths: tuple[str, ...]) -> list[str]:
    """Expand * and ? in paths that do not exist, as a shell other than those of Windows would have."""

    def matches(path: str) -> list[str]:
        is_pattern = ("*" in path or "?" in path) and not os.path.lexists(path)
        return sorted(glob.glob(path.replace("[", "[[]"), recursive=True)) if is_pattern else []  # noqa: PTH207

    return [match for path in paths for match in matches(path) or [path]]


def _where(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any] | None:
    try:
        return parse_typed(texts)
    except ArgumentError as error:
        raise click.BadParameter(f"{error}. In a shell, quote the whole filter") from None


def parse_changes(_context: click.Context, _argument: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
    changes = {}
    for text in texts:
        key, sign, value = text.partition("=")
        if isinstance(given := _json_or_text(text), dict):
            changes.update(given)
        elif key.strip() and sign and not key.lstrip().startswith("{"):
            changes[key.strip()] = _json_or_text(value)
        else:
            raise click.BadParameter(f"{text!r} is neither like price=3 nor a JSON object")
    return changes


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text) if text not in ("NaN", "Infinity", "-Infinity") else text
    except (ValueError, RecursionError):
        return text


def _match(_context: click.Context, _option: click.Parameter, needs_all: bool) -> str:
    return "all" if needs_all else "any"


def _collect(context: click.Context, option: click.Parameter, value: Any) -> None:
    """Put an option that the user has set in the command's `TargetOptions`. `--help` exits before this is called."""
    from eliteness.cli.targets import TargetOptions

    options = context.ensure_object(TargetOptions)
    if value not in (None, ()):
        options[str(option.name)] = value


def _stacked(*decorators: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def count_option(name: str, meaning: str, default: int) -> Callable[[_Command], _Command]:
    return click.option(name, metavar="N", type=COUNT, default=default, help=f"{meaning} Default: {default}.")


hits_option = count_option("-k", "How many hits.", 10)
depth_option = count_option("-k", "Hits for each query.", 1000)
target_argument = click.argument("target", type=PATH)
ids_argument = click.argument("ids", metavar="ID...", nargs=-1, required=True)
model_option = click.option(
    "--model", "spec", metavar="SPEC", help="Such as bm25:k1=0.9,b=0.4 or tfidf. Default: the index's."
)
threads_option = click.option(
    "--threads", metavar="N", type=COUNT, help="How many threads. Default: one for each core."
)
json_option = click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
plot_option = click.option("--plot", metavar="FILE", type=PATH, help="Also save a picture, as .png or .svg.")
drop_self_option = click.option("--drop-self", is_flag=True, help="Leave out the document that has the query's own id.")
where_option = click.option(
    "--where", metavar="FILTER", multiple=True, callback=_where, help="Such as 'year>=1960', tag=wings, or JSON."
)
subset_option = click.option("--subset", is_flag=True, help="Ignore judged queries that QUERIES or a run lacks.")
train_option = click.option(
    "--train",
    metavar="QUERIES QRELS",
    nargs=2,
    type=PATH,
    help="Judged queries from which two-poisson learns p1 and p0.",
)

# These set the options of `Index.search` that have the same names. A test holds them to `search/options.py`.
word_options = _stacked(
    click.option(
        "--syntax", is_flag=True, help='Allow AND, OR, NOT, brackets, "a phrase", +must, -not, field:word, pre*, word~.'
    ),
    click.option("--all-words", "match", is_flag=True, callback=_match, help="Require every word."),
    click.option("--typos", is_flag=True, help="Let a word that the index lacks find near spellings."),
    click.option("--prefix", is_flag=True, help="Let the last word find all that start with it."),
    click.option(
        "--synonyms", metavar="FILE", type=PATH, help="Lines such as 'car, automobile' or 'car => cab', CSV or JSON."
    ),
)
boost_option = click.option(
    "--boost", metavar="FIELD", help="Multiply scores by a field, 'log(FIELD)' or 'decay(FIELD, 30d)'."
)
collapse_option = click.option("--collapse", metavar="FIELD", help="Keep only the first hit of each value.")
arrangement_options = _stacked(
    click.option("--offset", metavar="N", type=click.IntRange(min=0), default=0, help="Skip this many hits first."),
    click.option(
        "--sort", metavar="FIELD", multiple=True, help="Order by FIELD, or descending by -FIELD; repeat for more."
    ),
    collapse_option,
    click.option(
        "--facet",
        "facets",
        metavar="FIELD",
        multiple=True,
        help="Count the matches by value, or in ranges as in year=1960,1970; repeat for more.",
    ),
)
query_options = _stacked(
    where_option,
    model_option,
    word_options,
    click.option(
        "--weight", "weights", metavar="WORD N", type=(str, float), multiple=True, help="Give a word this weight."
    ),
    click.option("--relevant", metavar="ID", multiple=True, help="A document known to be relevant."),
    boost_option,
)

# A command gets these options together, as the `TargetOptions` in its first parameter.
target_option = partial(click.option, expose_value=False, callback=_collect)
analysis_options = _stacked(
    click.pass_obj,
    target_option("--language", metavar="NAME", help="A language's name or ISO code. Default: english."),
    target_option("--code", is_flag=True, default=None, help="The text is source code, which has no stop words."),
    target_option("--lowercase/--no-lowercase", default=None, help="Default: lower case."),
    target_option("--fold-accents/--no-fold-accents", default=None, help="Default: depends on the language."),
    target_option("--stopwords", metavar="FILE", type=PATH, help="A file of stop words, or 'none'."),
    target_option("--stem/--no-stem", default=None, help="Default: stem."),
)
target_options = _stacked(
    analysis_options,
    target_option("--text", "fields", metavar="KEY", multiple=True, help="A column or key to search; repeat for more."),
    target_option("--id", "id_field", metavar="KEY", help="The column or key of the ids."),
    target_option("--split", metavar="HOW", help="Split prose into 'passages' (the default), 'lines' or 'files'."),
    target_option("--format", metavar="NAME", help="Such as csv or jsonl, if the file's name does not tell."),
    target_option("--encoding", metavar="NAME", help="The encoding of files that are not Unicode. Default: a guess."),
    target_option(
        "--include", metavar="GLOB", multiple=True, help="Read only a folder's files that match; repeat for more."
    ),
    target_option("--exclude", metavar="GLOB", multiple=True, help="Leave out the files and folders that match."),
    target_option("--hidden/--no-hidden", default=None, help="Read files and folders whose names start with a dot."),
    target_option("--strict", is_flag=True, default=None, help="Fail if a file in a folder cannot be read."),
    target_option("--verbose", is_flag=True, default=None, help="Name everything that is skipped."),
    target_option("--ray", metavar="ADDRESS", help="A Ray cluster, or 'local', for an index with shards."),
)
