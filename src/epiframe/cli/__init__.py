"""The command line. Each command imports what it needs only when it runs."""

import atexit
import errno
import gc
import os
import sys
from typing import Any

import click

from epiframe.cli import (
    applying,
    comparing,
    explaining,
    managing,
    motifs,
    running,
    scanning,
    serving,
    ui,
)
from epiframe.cli.opening import spelling_of
from epiframe.errors import EpiframeError, suggest


class _Program(click.Group):
    """Arguments that start with no command's name are an experiment."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        first = args[0] if args else "="
        if first not in (*self.commands, "--help", "-h", "--version"):
            if "=" not in first and not first.startswith(("-", "~")):
                visible = [name for name, command in self.commands.items() if not command.hidden]
                ctx.fail(f"Unknown command '{first}'. {suggest(first, visible)}")
            args = [running.run.name or "run", *args]
        return super().parse_args(ctx, args)

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write(running.overview())
        self.format_commands(ctx, formatter)
        formatter.write("\n`epiframe COMMAND --help` describes a command.\n")

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EpiframeError as error:
            if os.environ.get("EPIFRAME_TRACEBACK"):
                raise
            command = self.commands[ctx.invoked_subcommand or "run"]
            text = str(error) if command is running.run else error.worded(spelling_of(command))
            raise click.ClickException(text) from None
        except MemoryError as error:
            reason = f"Out of memory ({error}). Use a smaller k, fewer rows or a lower n_jobs."
            raise click.ClickException(reason) from None
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            place = f" at {error.filename}" if error.filename else ""
            raise click.ClickException(f"The disk is full{place}. Free some space.") from None
        except KeyboardInterrupt:
            click.echo("Interrupted. No result is left half-written.", err=True)
            sys.exit(130)


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="epiframe")
def main() -> None:
    """Train, compare and apply predictors of regulatory DNA."""
    # Our threads are our own. OpenBLAS would start one for each core on loading, and spin them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and readers make many objects that are in no cycle; the default of 700 wastes seconds.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # and the last collection would only delay the exit


for _command in (
    running.run,
    applying.predict,
    applying.evaluate,
    applying.encode,
    scanning.scan,
    explaining.variants,
    explaining.explain,
    motifs.motifs,
    serving.serve,
    comparing.compare,
    managing.fetch,
    managing.list_plugins,
    ui.ui,
):
    main.add_command(_command)
