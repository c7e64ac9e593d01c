"""Drive a corpus run from a command: progress, output, the journal, and the exit status."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pgm_narr.cli.common import Records, progress, report, say
from pgm_narr.core.errors import InputError
from pgm_narr.io.files import read_bytes

if TYPE_CHECKING:
    from pgm_narr.cli.corpus_run import CorpusRun

ResumeOption = Annotated[
    bool, typer.Option("--resume", help="Reuse what an interrupted run to this --output finished.")
]
_WORTH_A_RATE = 1_000


def model_version(model: Path | None, preset: str | None) -> str:
    """For a run's `settings`: it changes with the model file's content, or with the preset."""
    return hashlib.sha256(read_bytes(model)).hexdigest() if model else str(preset)


def run_corpus(
    run: "CorpusRun", write: Callable[[Records], None], output: Path | None, resume: bool = False, settings: str = ""
) -> None:
    """Give `write` the run's records. `settings` must differ wherever the model or an option would change them.

    Bad files are reported last, and make the exit status 1. If no file was good, an earlier output stays as it is.
    """
    from pgm_narr.cli.corpus_run import Journal

    journal = None
    if output is not None and (output.is_file() or not output.exists()):
        journal = Journal(output.with_name(output.name + ".unfinished"), settings, resume)
    elif resume:
        raise InputError("--resume needs --output: it carries on the run that was writing that file")

    def records(batches: Iterable[Callable[[], Records]]) -> Iterator[Mapping[str, Any]]:
        for batch in batches:
            yield from batch()
        if not run.done and run.failures:
            raise typer.Exit(1)

    started = time.perf_counter()
    try:
        with closing(progress(run.results(journal), "Tagging", count=lambda: run.done)) as results:
            if journal is None:
                write(records(results))
            else:
                finished = list(results)
                any_good = len(run.failures) < len(set(run.files))
                if any_good:
                    write(records(finished))
                if any_good or not run.done:
                    journal.path.unlink(missing_ok=True)
    finally:
        if journal is not None and journal.path.exists():
            say(f"{output} was not written; {journal.path.name} keeps what is done: run again with --resume")
        for failure in run.failures:
            report(failure)
    if run.failures:
        raise typer.Exit(1)
    if run.resumed or run.done >= _WORTH_A_RATE:
        seconds, new = time.perf_counter() - started, run.done - run.resumed
        say(
            f"tagged {new:,} in {seconds:.1f} s ({new / seconds:,.0f} a second)"
            + f"; {run.resumed:,} were done before" * bool(run.resumed)
        )
