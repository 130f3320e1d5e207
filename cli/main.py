"""The `omi-sim` command group: finds the verb, and reports a user's mistake in one line."""

from __future__ import annotations

import importlib
from typing import Any

import click

from omi_physics import __version__
from omi_physics._util.checks import FieldError
from omi_physics.diagnostics import Diagnostic, InputError, NonFiniteState

from . import memory
from .output import FINDINGS, MISUSE, print_diagnostics
from .stopping import report_interruption

# Each verb is the `command` of the module of its name, imported only when it is called.
VERBS = (
    "run",
    "inspect",
    "validate",
    "convert",
    "audit",
    "check",
    "diff",
    "sweep",
    "cook",
    "settle",
    "plot",
)


class _Verbs(click.Group):
    """A group that imports each verb on demand, and turns errors into exit statuses."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in VERBS:
            return None
        command: click.Command = importlib.import_module(f".{cmd_name}", __package__).command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(report_interruption())
        except BrokenPipeError:
            raise  # click ends quietly when the reader of stdout has left
        except InputError as error:
            problem, status = error.diagnostic, MISUSE
        except FieldError as error:
            problem, status = Diagnostic("invalid-value", "error", "", str(error)), MISUSE
        except NonFiniteState as error:
            problem, status = Diagnostic("state-not-finite", "error", "", str(error)), FINDINGS
        except Exception as error:
            if memory.is_out_of_memory(error):
                problem = Diagnostic(memory.CODE, "error", "", memory.MESSAGE)
            elif isinstance(error, OSError):
                named = f"{error.filename}: {error.strerror}" if error.filename else str(error)
                problem = Diagnostic("system-error", "error", "", named)
            else:
                raise
            status = MISUSE
        print_diagnostics([problem])
        ctx.exit(status)


@click.group(
    cls=_Verbs,
    commands=dict.fromkeys(VERBS),  # click suggests one of these keys for a misspelt verb
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Example: omi-sim run scenes/dominoes.gltf -o run.html",
)
@click.version_option(__version__, prog_name="omi-sim")
def main() -> None:
    """Simulate, check and prepare glTF scenes with physics.

    Exit status: 0 done, 1 findings, 2 misuse or an input that cannot be used.
    """
