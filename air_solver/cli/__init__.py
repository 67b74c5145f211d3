"""The `air-solver` command."""

import atexit
import gc
import io
import sys
import warnings
from typing import Any

import click

from air_solver.cli.classify import classify
from air_solver.cli.compile import compile_all
from air_solver.cli.curve import curve
from air_solver.cli.examples import examples
from air_solver.cli.live import live
from air_solver.cli.report import report
from air_solver.cli.solve import solve
from air_solver.cli.study import compare, run
from air_solver.cli.verify import verify
from air_solver.errors import ConvergenceError, InputError, plain

# Python would spend a fifth of a short command on collecting Numba's objects as it exits.
atexit.register(gc.freeze)


class _Commands(click.Group):
    """Turns the errors and warnings that users can cause into one sentence each."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: _tell(f"Warning: {message}")
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly when the reader has gone
        except (InputError, OSError) as error:
            _tell(str(error))
            ctx.exit(2)
        except ConvergenceError as error:
            _tell(str(error))
            ctx.exit(1)


def _tell(message: str) -> None:
    click.echo(plain(message), err=True)


_COMMANDS = examples, solve, run, compare, classify, live, report, curve, verify, compile_all


@click.group(
    cls=_Commands, commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="air-solver")
def main() -> None:
    """Decisions under uncertainty, from a list of hypotheses about what each action yields.

    A PROBLEM is a file, or the name of an example: see `air-solver examples`.
    """
