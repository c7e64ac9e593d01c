"""The `pgm-narr` command. Each command imports its libraries when it runs, so `--help` is quick."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from pgm_narr import __version__
from pgm_narr.cli import agree, collection, compare, demo, evaluate, fetch, pretrain, relations, tag, train
from pgm_narr.cli.support.backups import until_the_end
from pgm_narr.cli.support.common import report
from pgm_narr.core.errors import PgmNarrError

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    tag.tag,
    demo.demo,
    train.train,
    pretrain.pretrain,
    evaluate.evaluate,
    agree.agree,
    collection.collection,
    compare.compare,
    fetch.fetch,
):
    app.command()(_command)
app.add_typer(relations.app, name="relations")


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Label stories with Propp's functions, and clauses with rhetorical relations."""
    if version or context.invoked_subcommand is None:
        print(f"pgm-narr {__version__}" if version else context.get_help())
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status: 1 for an error, 2 for wrong usage, 130 after Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Propp's symbols must survive any locale, and CSV its line ends
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    if arguments is None:  # the process is ours: let `kill` remove scratch files and stop the workers
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        atexit.register(gc.freeze)  # collecting the libraries' objects at exit would take 0.4 s
    log, notices = logging.getLogger("pgm_narr"), logging.StreamHandler()
    log.addHandler(notices)
    log.setLevel(logging.INFO)
    try:
        with until_the_end:
            status = app(arguments, prog_name="pgm-narr", standalone_mode=False)
        sys.stdout.flush()
        return status or 0
    except BrokenPipeError:  # as after `| head`; what is still buffered has nowhere to go
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (PgmNarrError, OSError, MemoryError) as error:
        report(error)
        return 1
    except typer.TyperException as error:
        report(error.format_message())
        return error.exit_code
    finally:
        log.removeHandler(notices)
        log.setLevel(logging.NOTSET)
