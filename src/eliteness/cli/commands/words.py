"""The commands that show how words are analysed, and what the 2-Poisson model says of them."""

from typing import Any

import click

from eliteness._util.text import table
from eliteness.cli import params
from eliteness.cli.terminal import announce_compilation, print_message


@click.command()
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--index", "path", metavar="INDEX", type=params.PATH, help="Analyse as this index does.")
@params.analysis_options
@params.json_option
def analyze(words: tuple[str, ...], path: str | None, as_json: bool, **options: Any) -> None:
    """Show the words of a text, and the term for each."""
    from eliteness.cli.output.results import print_json
    from eliteness.cli.targets import index_options, open_index
    from eliteness.index import Index

    announce_compilation()
    index = Index(**index_options(options)) if path is None else open_index(path, options)
    tokens = index.analyze(" ".join(words))
    if as_json:
        print_json(token._asdict() for token in tokens)
    else:
        print(table(["word", "term", ""], [[word, term, "stop word" * is_stop] for word, term, is_stop in tokens], 3))


@click.command()
@click.argument("target", type=params.PATH)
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
    target: str, words: tuple[str, ...], queries: str | None, qrels: str | None, subset: bool,
    classes: str, plot: str | None, as_json: bool, **options: Any,
) -> None:  # fmt: skip
    """Fit the 2-Poisson model to each word."""
    from eliteness.cli.output.results import print_json
    from eliteness.cli.output.words import fit_as_row
    from eliteness.cli.targets import check_plot, judged_files, open_target
    from eliteness.judgments.judged_queries import JudgedQueries

    if (queries is None) != (qrels is None):
        raise click.UsageError("--queries and --qrels go together: give both, or neither.")
    check_plot(plot)
    fit_options = params.take(options, "scaled", "trace")
    fit_options["classes"] = int(classes) if classes.isdecimal() else classes.lower()
    if queries and qrels:
        fit_options |= JudgedQueries.load(*judged_files(queries, qrels, options), subset)._asdict()
    index = open_target(target, options)
    fits = [index.term(word, **fit_options) for word in words]
    if as_json:
        print_json(map(fit_as_row, fits))
    else:
        print(*fits, sep="\n\n\n")
    for fit in fits:
        if queries and not fit.judged:
            print_message(f"No query with a relevant document has the word {fit.term}, so it has no weight.")
    if plot:
        from eliteness.plots import plot_term

        plot_term(fits, plot)


@click.command()
@click.argument("target", type=params.PATH)
@click.option("-k", metavar="N", type=params.COUNT, default=20, help="How many words. Default: 20.")
@params.json_option
@params.target_options
@params.threads_option
def topics(target: str, k: int, as_json: bool, threads: int | None, **options: Any) -> None:
    """List the words whose elite class stands out most."""
    from eliteness.cli.output.words import print_words
    from eliteness.cli.targets import open_target

    print_words(open_target(target, options).topics(k, threads=threads), as_json, "No word has two clear classes.")


@click.command()
@click.argument("target", type=params.PATH)
@click.argument("id_", metavar="ID")
@click.option("-k", metavar="N", type=params.COUNT, default=10, help="How many words. Default: 10.")
@params.json_option
@params.target_options
def keywords(target: str, id_: str, k: int, as_json: bool, **options: Any) -> None:
    """List the words for which a document is elite."""
    from eliteness.cli.output.words import print_words
    from eliteness.cli.targets import open_target

    print_words(open_target(target, options).keywords(id_, k), as_json, "The document is elite for no word.")


@click.command()
@click.argument("kind", type=click.Choice(["saturation", "length"], case_sensitive=False))
@click.argument("path", metavar="FILE", type=params.PATH)
def plot(kind: str, path: str) -> None:
    """Plot the effect of BM25's k1 (saturation) or b (length).

    FILE ends in .png or .svg.
    """
    from eliteness.plots import plot_length, plot_saturation

    (plot_saturation if kind == "saturation" else plot_length)(path)
