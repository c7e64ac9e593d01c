"""Tag many files: in order, in little memory, past a bad file, and from where an interrupted run stopped."""

import hashlib
import json
import pickle
import tempfile
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from pgm_narr import __version__
from pgm_narr.cli.support.common import Records, progress, report, say
from pgm_narr.core.errors import InputError, MissingDependency, PgmNarrError
from pgm_narr.core.parallel import batches, imap
from pgm_narr.io.files import read_bytes

ResumeOption = Annotated[
    bool, typer.Option("--resume", help="Reuse what an interrupted run to this --output finished.")
]
_WORTH_A_RATE = 1_000
_SPOOLED_AT_ONCE = 1_000


class Journal:
    """Finished batches, one to a line, each under a hash of the settings and of its input.

    An edited file or another model changes the hash, so a stale result is never taken.
    """

    def __init__(self, path: Path, settings: str, resume: bool) -> None:
        self.path = path
        self._settings = f"{__version__} {settings}".encode(errors="backslashreplace")
        self._offsets: dict[str, int] = {}
        if resume and path.exists():
            with path.open("rb") as stream:
                offset = 0
                for line in stream:
                    key, check, content = (*line.rstrip(b"\n").split(b" ", 2), b"", b"")[:3]
                    if check == _digest(content).encode():  # a run that was killed may leave half a line
                        self._offsets[key.decode(errors="replace")] = offset
                    offset += len(line)

    def key(self, packed_batch: bytes) -> str:
        return _digest(self._settings + packed_batch)

    def __contains__(self, key: str) -> bool:
        return key in self._offsets

    def put(self, key: str, records: Records) -> None:
        content = json.dumps(records, default=lambda value: value.tolist()).encode()
        with self.path.open("ab") as stream:
            stream.write(b"\n")
            offset = stream.tell()
            stream.write(f"{key} {_digest(content)} ".encode() + content)
        self._offsets[key] = offset

    def get(self, key: str) -> Records:
        with self.path.open("rb") as stream:
            stream.seek(self._offsets[key])
            return json.loads(stream.readline().split(b" ", 2)[2])


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


@dataclass
class CorpusRun:
    """`read` yields a file's stories or documents, and `tag` turns a list of them into records."""

    files: Sequence[Path]
    read: Callable[[Path], Iterable[Any]]
    tag: Callable[[list[Any]], Records]
    batch_size: int = 200
    jobs: int = 1
    scheduler: str | None = None
    done: int = field(default=0, init=False)
    resumed: int = field(default=0, init=False)
    _first_error: dict[Path, str] = field(default_factory=dict, init=False)
    _error_count: Counter[Path] = field(default_factory=Counter, init=False)

    @property
    def failures(self) -> list[str]:
        """One line for each file that was not wholly done."""
        lines = []
        for file in filter(self._first_error.__contains__, dict.fromkeys(self.files)):
            message, more = self._first_error[file], self._error_count[file] - 1
            place = "" if str(file) in message else f"{file}: "
            lines.append(place + message + (f" (and {more:,} more in this file)" if more else ""))
        return lines

    def results(self, journal: Journal | None = None) -> Iterator[Callable[[], Records]]:
        """For each batch in order, a call that gives its records. With a journal they wait on disk until then."""
        pending: deque[tuple[Path, str, int]] = deque()
        travels = self.jobs != 1 or self.scheduler is not None

        def work() -> Iterator[list[Any] | bytes]:
            for file, batch in self._batches():
                packed = pickle.dumps(batch) if journal or travels else b""  # once, for both uses
                key = journal.key(packed) if journal else ""
                pending.append((file, key, len(batch)))
                known = journal is not None and key in journal
                self.resumed += known * len(batch)
                yield [] if known else packed if travels else batch

        for records, errors in imap(partial(_tag_batch, self.tag), work(), self.jobs, self.scheduler):
            file, key, size = pending.popleft()
            self.done += size - len(errors)
            for error in errors:
                self._fail(file, error)
            if journal is None:
                yield partial(list, records)
                continue
            key += "-failed" * bool(errors)  # so that a resumed run meets the errors again
            if errors or key not in journal:
                journal.put(key, records)
            yield partial(journal.get, key)

    def _batches(self) -> Iterator[tuple[Path, list[Any]]]:
        for file in self.files:
            try:
                for batch in batches(self.read(file), self.batch_size):
                    yield file, batch
            except InputError as error:
                self._fail(file, str(error))

    def _fail(self, file: Path, message: str) -> None:
        self._first_error.setdefault(file, message)
        self._error_count[file] += 1


def _tag_batch(tag: Callable[[list[Any]], Records], given: list[Any] | bytes) -> tuple[Records, list[str]]:
    """The records, and the errors of the items that could not be tagged."""
    batch = pickle.loads(given) if isinstance(given, bytes) else given
    try:
        return (tag(batch) if batch else []), []
    except MissingDependency:  # no fault of this file's, and every other would fail alike
        raise
    except PgmNarrError as error:
        if len(batch) == 1:
            return [], [str(error)]
    alone = [_tag_batch(tag, [item]) for item in batch]
    return [record for records, _ in alone for record in records], [error for _, errors in alone for error in errors]


def spooled(records: Records) -> tuple[Iterator[Mapping[str, Any]], list[str]]:
    """The same records, which wait on disk meanwhile, and all their keys."""
    spool, keys, count = tempfile.TemporaryFile(), dict[str, None](), 0  # noqa: SIM115
    for batch in batches(records, _SPOOLED_AT_ONCE):
        keys, count = keys | dict.fromkeys(chain.from_iterable(batch)), count + 1
        pickle.dump(batch, spool)

    def replay() -> Iterator[Mapping[str, Any]]:
        with spool:
            spool.seek(0)
            for _ in range(count):
                yield from pickle.load(spool)

    return replay(), list(keys)


def model_version(model: Path | None, preset: str | None) -> str:
    """For a run's `settings`: it changes with the model file's content, or with the preset."""
    return hashlib.sha256(read_bytes(model)).hexdigest() if model else str(preset)


def run_corpus(
    run: CorpusRun, write: Callable[[Records], None], output: Path | None, resume: bool = False, settings: str = ""
) -> None:
    """Give `write` the run's records. `settings` must differ wherever the model or an option would change them.

    Bad files are reported last, and make the exit status 1. If no file was good, an earlier output stays as it is.
    """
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
