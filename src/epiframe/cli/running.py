"""The command that runs experiments, and the program's help."""

import os
import re
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import click

from epiframe import plugins, progress
from epiframe.cli.terminal import showing_progress
from epiframe.config import CONF

_INFO = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")
_COMPLETION = r"(install|uninstall|query)=(bash|zsh|fish)"
_OVERVIEW = """\
Usage: epiframe [-m] [KEY=VALUE]...
       epiframe COMMAND [ARGUMENTS]...

Train, compare and apply predictors of regulatory DNA.

Examples:
  epiframe encoder=pseknc model=xgb                  # simulated demo data, offline
  epiframe dataset=fasta dataset.positive=pos.fa dataset.negative=neg.fa output=run1
  epiframe experiment=auto budget=60 dataset=table dataset.path=sites.tsv
  epiframe -m encoder=kmer,cksnap,pseknc model=lgbm,xgb dataset=ienhancer
  epiframe experiment=ienhancer_el dataset=ienhancer dataset.task=both output=el
  epiframe predict run1/model.skops new.fa -o scores.tsv
  epiframe compare multirun/ -o comparison.html

Choices (the default first; `epiframe plugins` lists their parameters):
{choices}

Other keys:
  seed, n_jobs, device=cpu|cuda, output=FOLDER, strand=given|both,
  metric=auroc|aupr|pearson|spearman|r2, dataset.task=classification|regression,
  split.folds=K, dataset.test, dataset.positive_label, dataset.genome=FILE|decoy,
  dataset.window, dataset.missing=error|skip, pool.encoders, pool.models,
  controls=basic|parts, budget=SECONDS, cluster=local|tcp://HOST:PORT,
  dataset.tracks, dataset.activity, scores_by=COLUMN, and any parameter, such as encoder.k=3

Options:
  -m, --multirun      Run every combination of comma-separated values.
  --cfg job|hydra|all Print the settings and stop. --resolve fills in ${{...}}, and
                      --package KEY prints one part.
  --info [PART]       Hydra's plugins, search path and defaults.
  -sc install=SHELL   Tab completion: eval "$(epiframe -sc install=bash)"
  --config-dir DIR    Also look for YAML there: your experiment/ folder, or a run's.
  --config-name NAME  Start from that file; `run` repeats a run folder's run.
  --version
"""


def overview() -> str:
    import yaml

    lines = []
    for entry in yaml.safe_load((CONF / "config.yaml").read_text(encoding="utf-8"))["defaults"]:
        for group, default in entry.items() if isinstance(entry, dict) else ():
            names = sorted(file.stem for file in (CONF / group).glob("*.yaml"))
            names = [*(plugins.installed(group) if group in plugins.GROUPS else ()), *names]
            text = ", ".join(sorted(names, key=lambda name: name != default))
            start = f"  {group:<12}"
            lines += textwrap.wrap(text, 88, initial_indent=start, subsequent_indent=" " * 14)
    return _OVERVIEW.format(choices="\n".join(lines))


class _RunCommand(click.Command):
    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write(overview())


@click.command(cls=_RunCommand, hidden=True)
@click.option("-m", "--multirun", is_flag=True)
@click.option("-c", "--cfg", type=click.Choice(["job", "hydra", "all"]))
@click.option("--resolve", is_flag=True)
@click.option("-p", "--package")
@click.option("-i", "--info", type=click.Choice(_INFO), is_flag=False, flag_value="all")
@click.option("-sc", "--shell-completion", is_flag=True)
@click.option("-cd", "--config-dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-cn", "--config-name", default="config")
@click.argument("settings", nargs=-1)
def run(
    settings: tuple[str, ...],
    multirun: bool,
    config_dir: Path | None,
    config_name: str,
    **asked: Any,
) -> None:
    if (asked["resolve"] or asked["package"]) and not asked["cfg"]:
        raise click.UsageError("--resolve and --package need --cfg.")
    if any(asked.values()):
        _show(settings, config_dir, config_name, **asked)
    elif multirun:
        with showing_progress(), progress.task("Starting"):
            from epiframe.cli import reports
            from epiframe.experiment.sweep import sweep
            from epiframe.runs import comparison, read_folder

        folder = sweep(settings, config_dir, config_name, _watch)
        click.echo(
            f"\nResults: {folder}. `epiframe compare` saves what follows as a page or table."
        )
        reports.print_comparison(comparison.compare(read_folder.find_runs([folder])[0], None))
    else:
        from epiframe.runs import recorder

        # A program that has loaded NumPy is not our own, and may well make further runs.
        ahead = nullcontext() if "numpy" in sys.modules else recorder.started_ahead()
        with ahead, _watch() as show:
            with progress.task("Starting"):
                from epiframe.experiment import launch
            show(launch.run(settings, config_dir, config_name))


def _show(
    settings: tuple[str, ...],
    config_dir: Path | None,
    config_name: str,
    cfg: str | None,
    resolve: bool,
    package: str | None,
    info: str | None,
    shell_completion: bool,
) -> None:
    """Hydra's own answers to its options."""
    if shell_completion and not re.fullmatch(_COMPLETION, " ".join(settings)):
        raise click.UsageError("Give -sc install=SHELL or uninstall=SHELL: bash, zsh or fish.")
    if shell_completion and re.match(r"\S+\s+[a-z]+\s", os.environ.get("COMP_LINE", "")):
        return  # a command's arguments are files, which the shell completes by itself
    from epiframe.config.compose import Composer

    composer = Composer(config_dir, config_name)
    if shell_completion:
        return composer.hydra.shell_completion(composer.config_name, list(settings))
    checked = composer.compose(settings).arguments
    if cfg:
        composer.hydra.show_cfg(composer.config_name, checked, cfg, package, resolve)
    if info:
        composer.hydra.show_info(info, composer.config_name, checked)


@contextmanager
def _watch() -> Iterator[Callable[[Any], None]]:
    """Show progress during a run, and its result once the bars are gone."""
    results: list[Any] = []
    with showing_progress():
        yield results.append
    from epiframe.cli import reports

    reports.print_result(results[0])
