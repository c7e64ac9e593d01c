"""What the commands share: options, results on standard output, and messages on standard error."""

import sys
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence, Sized
from contextlib import AbstractContextManager, nullcontext
from enum import StrEnum
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any, TextIO, TypeVar

import typer

from pgm_narr.cli.support.backups import backed_up, until_the_end
from pgm_narr.core import limits
from pgm_narr.core.errors import InputError
from pgm_narr.io.files import decode_text, replacing_text

STDIN = Path("-")
Item = TypeVar("Item")
Records = Iterable[Mapping[str, Any]]


class Format(StrEnum):
    table = "table"
    json = "json"
    jsonl = "jsonl"
    csv = "csv"
    tsv = "tsv"
    xlsx = "xlsx"


PageFormat = StrEnum("PageFormat", [*Format.__members__, "html"])  # type: ignore[misc]
FORMAT = typer.Option("--format", "-f", help="By default a table, or what --output's name asks for.")
FormatOption = Annotated[Format | None, FORMAT]
OutputOption = Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file, not standard output.")]
JobsOption = Annotated[int, typer.Option("--jobs", "-j", help="Processes to use; -1 for one to each core.")]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]


def read_stdin() -> str:
    from pgm_narr.text.documents import checked_prose

    content = sys.stdin.buffer.read(limits.FILE_BYTES + 1)
    limits.check("FILE_BYTES", len(content), "standard input: its size in bytes")
    return checked_prose(decode_text(content, "standard input"), "standard input")


def say(message: str) -> None:
    print(message, file=sys.stderr)


def report(error: BaseException | str) -> None:
    """Print an error as one line."""
    if isinstance(error, OSError) and error.strerror:
        error = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    elif isinstance(error, MemoryError):
        error = f"out of memory. {error}"
    say(f"pgm-narr: error: {' '.join(str(error).splitlines())}")


def check_output(output: Path | None, inputs: Iterable[Path | None], has_pages: bool = False) -> None:
    """Before any work: the output must be a file in a folder that exists, and none of the files to be read."""
    if output is None:
        return
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"{output}: {'is a folder' if output.is_dir() else 'its folder does not exist'}")
    if wants_page(None, output) and not has_pages:
        raise InputError(
            f"{output}: only tag, demo, collection and relations tag write an HTML page; choose another suffix"
        )
    if output.is_file() and any(path and path.is_file() and path.samefile(output) for path in inputs):
        raise InputError(f"{output}: the output would overwrite an input; choose another name")
    until_the_end.enter_context(backed_up(output))


def check_format(format: str | None, output: Path | None) -> None:
    """Before any work: without --format, the output's name must ask for a format that is written."""
    from pgm_narr.io import tables

    if format is None and not wants_page(format, output):
        tables.format_of(output)
    elif output is not None and output.suffix.lower() in (".xlsx", ".docx") and output.suffix.lower() != f".{format}":
        raise InputError(f"{output}: the format {format} makes no {output.suffix} file; choose another name")


def emit(records: Records, format: str | None, output: Path | None, columns: Sequence[str] | None = None) -> None:
    """Stream records to standard output, or to a file that is replaced only once it is whole."""
    from pgm_narr.io import tables

    if output is None:
        tables.write_records(records, sys.stdout, format or "table", columns)
    else:
        tables.save_records(records, output, format, columns)


def emit_report(sections: Mapping[str, Records], format: str | None, output: Path | None) -> None:
    """Several titled tables. A workbook has a sheet for each; in JSON and CSV each row names its `section`."""
    from pgm_narr.io import tables

    if (format or tables.format_of(output)) == "xlsx" and output is not None:
        tables.save_workbook(sections, output)
        return
    if (format or tables.format_of(output)) != "table":
        rows = [{"section": title, **record} for title, records in sections.items() for record in records]
        emit(rows, format, output, list(dict.fromkeys(key for row in rows for key in row)))
        return
    with text_output(output) as stream:
        for index, (title, records) in enumerate(sections.items()):
            stream.write("\n" * bool(index) + title + "\n")
            tables.write_records(records, stream)


def wants_page(format: str | None, output: Path | None) -> bool:
    return format == "html" or (format is None and output is not None and output.suffix.lower() in (".html", ".htm"))


def emit_page(sections: Records, title: str, output: Path | None) -> None:
    from pgm_narr.plot.pages import render

    sections = iter(sections)
    first = list(islice(sections, 1))  # if nothing can be tagged, no half page is printed
    with text_output(output) as stream:
        stream.writelines(render(chain(first, sections), title))


def text_output(output: Path | None) -> AbstractContextManager[TextIO]:
    return nullcontext(sys.stdout) if output is None else replacing_text(output)


@cache
def _console() -> Any:
    """One for all bars, so that they can nest."""
    from rich.console import Console

    return Console(stderr=True, soft_wrap=True)


def progress(
    items: Iterable[Item], description: str, total: int | None = None, count: Callable[[], int] | None = None
) -> Generator[Item, None, None]:
    """Show a bar while the items are consumed, if standard error is a terminal. `count` tells how much is done."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (description, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    # Rich would print results above its bar; that is right only where both go to the screen.
    with Progress(*columns, console=_console(), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(description, total=len(items) if total is None and isinstance(items, Sized) else total)
        for number, item in enumerate(items, 1):
            bar.update(task, completed=count() if count else number)
            yield item


def saved_or_pretrained(kind: Any, described: str, model: Path | None, preset: str | None) -> Any:
    """The model of this class in the file, or else the class's pretrained one."""
    from pgm_narr import load

    if model is None:
        return kind.pretrained(str(preset or "default"))
    if preset is not None:
        raise InputError("give --model or --preset, not both: a saved model keeps the preset that it was trained with")
    loaded = load(model)
    if not isinstance(loaded, kind):
        raise InputError(f"{model}: it holds a {type(loaded).__name__}, not {described}")
    return loaded
