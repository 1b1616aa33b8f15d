"""The subcommands and their options."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from cosmili import __version__
from cosmili.cli.project import examples, init_project, open_project
from cosmili.core.allocation import thread_variables
from cosmili.core.errors import InputError
from cosmili.pipeline.forking import importing

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    help=f"Simulation-based inference for cosmology, version {__version__}.",
)
ConfigFile = Annotated[
    list[Path] | None,
    typer.Option(help="By default, config/config.yaml. Repeat it to merge files."),
]


@app.command()
def init(
    folder: Path,
    example: Annotated[str, typer.Option(help=f"One of {', '.join(examples())}.")] = "lensing",
) -> None:
    """Start a project in FOLDER from a commented example."""
    config = init_project(folder, example)
    print(f"Edit {config}. Then, in {folder}, use `cosmili check` and `cosmili run`.")


@app.command()
def check(configfile: ConfigFile = None) -> None:
    """Validate the config, run a few simulations, and project the time and disk needed."""
    from cosmili.cli.check import check_project
    from cosmili.cli.held_back import held_back

    with held_back() as terminal:
        for line in check_project(open_project(configfile)):
            print(line, file=terminal, flush=True)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def run(context: typer.Context) -> None:
    """Run the workflow. Targets and flags go to Snakemake: simulate, -n, --profile slurm, ..."""
    os.environ |= thread_variables(1)  # before NumPy is imported; each job is given its own
    with importing():
        from cosmili.cli.run import run_workflow

    run_workflow(context.args)


@app.command()
def status(configfile: ConfigFile = None) -> None:
    """Show how far the analysis has come, and its verdicts."""
    from cosmili.cli.status import describe_status

    print(describe_status(open_project(configfile)))


@app.command()
def compare(
    results: Annotated[
        list[str],
        typer.Argument(
            help="Each is FOLDER, FOLDER:OBSERVATION/METHOD or a chain, after any TITLE=."
        ),
    ],
    parameters: Annotated[
        list[str] | None, typer.Option(help="Such as S8,Omega_m. By default those that they share.")
    ] = None,
    rename: Annotated[
        list[str] | None, typer.Option(help="THEIRS=OURS, for a parameter of an outside chain.")
    ] = None,
    burn_in: Annotated[float, typer.Option(help="The share of an outside chain to leave out.")] = 0,
    output: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("comparison"),
) -> None:
    """Put one or more posteriors in a triangle and a table, with their tension or Bayes factor."""
    from cosmili.cli.compare import compare_results

    for line in compare_results(results, parameters or [], rename or [], burn_in, output):
        print(line)


@app.command()
def clean(
    keys: Annotated[list[str] | None, typer.Argument(help="The sets to remove.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Remove all that are listed.")] = False,
    configfile: ConfigFile = None,
) -> None:
    """List the sets of simulations that edits left behind, or remove those that you name."""
    from cosmili.cli.clean import clean_sets

    for line in clean_sets(open_project(configfile), keys or [], everything):
        print(line)


def main() -> None:
    try:
        app()
    except InputError as error:
        sys.exit(f"Error: {error}")
