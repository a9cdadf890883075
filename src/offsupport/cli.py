"""The `offsupport` command."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from offsupport.errors import InputError, suggest
from offsupport.naming import PACKAGE

# A wheel carries the workflow inside the package. A clone has it at the top.
PROJECT = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parent.parent

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
StudyFile = Annotated[Path, typer.Argument(metavar="STUDY.yaml", help="The study file.")]


@app.callback()
def main() -> None:
    """Reproducible studies of offline reinforcement learning when the data does not cover the environment."""


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def run(study: StudyFile, context: typer.Context) -> None:
    """Run or resume a study, into results/<name>/. Further flags go to Snakemake, such as --cores 4 or --dry-run."""
    from offsupport.study.reading import read_yaml

    try:
        read_yaml(study)
    except InputError as error:
        _fail(error)
    workflow = ["--snakefile", str(PROJECT / "Snakefile"), "--configfile", str(study)]
    os.environ["OFFSUPPORT_COMMAND"] = shlex.join(["offsupport", "run", str(study), *context.args])
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *context.args, *workflow])


@app.command()
def init(
    template: Annotated[str, typer.Argument(help="The shipped study to start from.")] = "starter",
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")] = Path("study.yaml"),
) -> None:
    """Write a commented study file to start from."""
    templates = {path.stem: path for path in sorted((PROJECT / "config").glob("*.yaml"))}
    if template not in templates:
        _fail(f"There is no template '{template}'. {suggest(template, templates)}")
    try:
        with output.open("x", encoding="utf-8") as file:
            file.write(templates[template].read_text(encoding="utf-8"))
    except OSError as error:
        _fail(f"{output}: {error.strerror}. Choose another file with --output.")
    typer.echo(f"Wrote {output}. Run it with: offsupport run {output}")


def _fail(message: object) -> NoReturn:
    typer.echo(str(message), err=True)
    raise typer.Exit(1)
