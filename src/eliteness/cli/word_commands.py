"""The commands that show what the 2-Poisson model says of words."""

from typing import Any

import click

from eliteness.cli import options as option
from eliteness.cli.terminal import say


@click.command()
@click.argument("target", type=option.PATH)
@click.argument("words", metavar="WORD...", nargs=-1, required=True)
@click.option("--queries", metavar="FILE", type=option.PATH, help="With --qrels, for the word's weight.")
@click.option("--qrels", metavar="FILE", type=option.PATH, help="The judgments of those queries.")
@option.subset_option
@click.option("--scaled", is_flag=True, help="Let the rates grow with a document's length.")
@click.option("--classes", metavar="N", default="2", help="Or 'auto', to choose by BIC. Default: 2.")
@click.option("--trace", is_flag=True, help="Show the steps of EM.")
@option.plot_option
@option.json_option
@option.target_options
def term(
    target: str, words: tuple[str, ...], queries: str | None, qrels: str | None, subset: bool,
    scaled: bool, classes: str, trace: bool, plot: str | None, as_json: bool, **options: Any,
) -> None:  # fmt: skip
    """Fit the 2-Poisson model to each word."""
    from eliteness.cli.output import print_json
    from eliteness.cli.targets import check_plot, judged_files, open_target
    from eliteness.cli.word_output import fit_as_row
    from eliteness.judgments.judged_queries import JudgedQueries

    if (queries is None) != (qrels is None):
        raise click.UsageError("--queries and --qrels go together: give both, or neither.")
    check_plot(plot)
    how: dict[str, Any] = {}
    if queries and qrels:
        how = JudgedQueries.load(*judged_files(queries, qrels, options), subset)._asdict()
    how |= {"classes": int(classes) if classes.isdecimal() else classes.lower(), "scaled": scaled, "trace": trace}
    index = open_target(target, options)
    fits = [index.term(word, **how) for word in words]
    if as_json:
        print_json(map(fit_as_row, fits))
    else:
        print(*fits, sep="\n\n\n")
    for fit in fits:
        if queries and not fit.judged:
            say(f"No query with a relevant document has the word {fit.term}, so it has no weight.")
    if plot:
        from eliteness.plots import plot_term

        plot_term(fits, plot)


@click.command()
@click.argument("target", type=option.PATH)
@click.option("-k", metavar="N", type=option.COUNT, default=20, help="How many words. Default: 20.")
@option.json_option
@option.target_options
@option.threads_option
def topics(target: str, k: int, as_json: bool, threads: int | None, **options: Any) -> None:
    """List the words whose elite class stands out most."""
    from eliteness.cli.targets import open_target
    from eliteness.cli.word_output import print_words

    print_words(open_target(target, options).topics(k, threads=threads), as_json, "No word has two clear classes.")


@click.command()
@click.argument("target", type=option.PATH)
@click.argument("id_", metavar="ID")
@click.option("-k", metavar="N", type=option.COUNT, default=10, help="How many words. Default: 10.")
@option.json_option
@option.target_options
def keywords(target: str, id_: str, k: int, as_json: bool, **options: Any) -> None:
    """List the words for which a document is elite."""
    from eliteness.cli.targets import open_target
    from eliteness.cli.word_output import print_words

    print_words(open_target(target, options).keywords(id_, k), as_json, "The document is elite for no word.")


@click.command("plot")
@click.argument("kind", type=click.Choice(["saturation", "length"], case_sensitive=False))
@click.argument("path", metavar="FILE", type=option.PATH)
def plot_command(kind: str, path: str) -> None:
    """Draw what k1 does, or what b does, as .png or .svg."""
    from eliteness.plots import plot_length, plot_saturation

    (plot_saturation if kind == "saturation" else plot_length)(path)
