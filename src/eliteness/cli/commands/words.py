"""The commands that show how words are analysed, and what the 2-Poisson model says of them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import eliteness
from eliteness._util.text import table
from eliteness.cli import output, params
from eliteness.cli.terminal import announce_compilation, print_message

if TYPE_CHECKING:
    from eliteness.cli.targets import TargetOptions


@click.command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--index", "path", metavar="INDEX", type=params.PATH, help="Analyse as this index does.")
@params.analysis_options
@params.json_option
def analyze(options: TargetOptions, words: tuple[str, ...], path: str | None, as_json: bool) -> None:
    """Show the words of a text, and the term for each."""
    announce_compilation()
    index = eliteness.Index(**options.index_arguments()) if path is None else options.open_index(path)
    tokens = index.analyze(" ".join(words))
    if as_json:
        output.print_json(token._asdict() for token in tokens)
    else:
        print(table(["word", "term", ""], [[word, term, "stop word" * is_stop] for word, term, is_stop in tokens], 3))


@click.command()
@params.target_argument
@click.argument("words", metavar="WORD...", nargs=-1, required=True)
@click.option("--queries", metavar="FILE", type=params.PATH, help="Judged queries, from which to estimate its weight.")
@click.option("--qrels", metavar="FILE", type=params.PATH, help="The judgments for --queries.")
@params.subset_option
@click.option("--scaled", is_flag=True, help="Let the rates grow with a document's length.")
@click.option("--classes", metavar="N", default="2", help="How many Poissons, or 'auto' to choose by BIC. Default: 2.")
@click.option("--trace", is_flag=True, help="Show the steps of EM.")
@params.plot_option
@params.json_option
@params.target_options
def term(
    options: TargetOptions, target: str, words: tuple[str, ...], queries: str | None,
    qrels: str | None, subset: bool, plot: str | None, as_json: bool, **arguments: Any,
) -> None:  # fmt: skip
    """Fit the 2-Poisson model to each word."""
    from eliteness.judgments.judged_queries import JudgedQueries

    if (queries is None) != (qrels is None):
        raise click.UsageError("--queries and --qrels go together: give both, or neither.")
    output.check_plot(plot)
    classes = arguments["classes"]
    arguments["classes"] = int(classes) if classes.isdecimal() else classes.lower()
    if queries and qrels:
        arguments |= JudgedQueries.load(*options.read_judged(queries, qrels), subset)._asdict()
    index = options.open(target)
    fits = [index.term(word, **arguments) for word in words]
    if as_json:
        output.print_json(map(output.fit_as_row, fits))
    else:
        print(*fits, sep="\n\n\n")
    for fit in fits:
        if queries and not fit.judged:
            print_message(f"No query with a relevant document has the word {fit.term}, so it has no weight.")
    if plot:
        from eliteness.plots import plot_term

        plot_term(fits, plot)


@click.command()
@params.target_argument
@params.count_option("-k", "How many words.", 20)
@params.json_option
@params.target_options
@params.threads_option
def topics(options: TargetOptions, target: str, k: int, as_json: bool, threads: int | None) -> None:
    """List the words whose elite class stands out most."""
    output.print_words(options.open(target).topics(k, threads=threads), as_json, "No word has two clear classes.")


@click.command()
@params.target_argument
@click.argument("id_", metavar="ID")
@params.count_option("-k", "How many words.", 10)
@params.json_option
@params.target_options
def keywords(options: TargetOptions, target: str, id_: str, k: int, as_json: bool) -> None:
    """List the words for which a document is elite."""
    output.print_words(options.open(target).keywords(id_, k), as_json, "The document is elite for no word.")


@click.command()
@click.argument("kind", type=click.Choice(["saturation", "length"], case_sensitive=False))
@click.argument("path", metavar="FILE", type=params.PATH)
def plot(kind: str, path: str) -> None:
    """Plot the effect of BM25's k1 (saturation) or b (length).

    FILE ends in .png or .svg.
    """
    from eliteness.plots import plot_length, plot_saturation

    (plot_saturation if kind == "saturation" else plot_length)(path)
