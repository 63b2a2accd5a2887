"""The command that runs experiments, and the program's help."""

import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from epiframe import plugins
from epiframe.cli.terminal import showing_progress
from epiframe.config import CONF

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
  seed, n_jobs, device=cpu|cuda, output=FOLDER, strand=given|both, metric=auroc|aupr,
  split.folds=K, dataset.test, dataset.positive_label, dataset.genome=FILE|decoy,
  dataset.window, dataset.missing=error|skip, pool.encoders, pool.models,
  controls=basic|parts, budget=SECONDS, cluster=local|tcp://HOST:PORT, and any
  parameter, such as encoder.k=3

Options:
  -m, --multirun      Run every combination of comma-separated values.
  --cfg job           Print the settings and stop.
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
@click.option("-c", "--cfg", type=click.Choice(["job"]))
@click.option("-cd", "--config-dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-cn", "--config-name", default="config")
@click.argument("settings", nargs=-1)
def run(
    settings: tuple[str, ...],
    multirun: bool,
    cfg: str | None,
    config_dir: Path | None,
    config_name: str,
) -> None:
    from epiframe import progress
    from epiframe.cli import reports

    with showing_progress(), progress.task("Starting"):
        from epiframe.experiment import launch

    if cfg:
        import yaml

        composed = launch.compose_settings(settings, config_dir, config_name)
        click.echo(yaml.safe_dump(composed, sort_keys=False, allow_unicode=True), nl=False)
    elif multirun:
        from epiframe.experiment.sweep import sweep
        from epiframe.runs import comparison, read_folder

        folder = sweep(settings, config_dir, config_name, _watch)
        click.echo(
            f"\nResults: {folder}. `epiframe compare` saves what follows as a page or table."
        )
        reports.print_comparison(comparison.compare(read_folder.find_runs([folder])[0], None))
    else:
        with _watch() as show:
            show(launch.run(settings, config_dir, config_name))


@contextmanager
def _watch() -> Iterator[Callable[[Any], None]]:
    """Show progress during a run, and its result once the bars are gone."""
    from epiframe.cli import reports

    results: list[Any] = []
    with showing_progress():
        yield results.append
    reports.print_result(results[0])
