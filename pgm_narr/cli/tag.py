import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from enum import StrEnum
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Annotated, Any

import typer

from pgm_narr.cli.support import choices
from pgm_narr.cli.support.common import (
    FORMAT,
    STDIN,
    JobsOption,
    OutputOption,
    PageFormat,
    Records,
    SchedulerOption,
    emit,
    emit_page,
    read_stdin,
    say,
    text_output,
    wants_page,
)
from pgm_narr.cli.support.corpus import CorpusRun, ResumeOption, model_version, run_corpus, spooled
from pgm_narr.core.errors import InputError

TagFormat = StrEnum("TagFormat", [*PageFormat.__members__, "marked", "doccano"])  # type: ignore[misc]

_SEGMENT_COLUMNS = ("segment", "optimal", "gold")
_SPAN_COLUMNS = ("title", "start", "end", "anchor", "tale", "move", "probability", "runners_up")
_ORDER = (
    "file story title segment start end anchor tale move label symbol name probability runners_up optimal gold text"
)
_NOT_ON_SCREEN = ("symbol", "anchor", "runners_up", "end")


def tag(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Tales or books, tables of segments, or folders; - is a tale on standard input."),
    ] = None,
    model: choices.ModelOption = None,
    preset: choices.PretrainedOption = None,
    scheme: Annotated[str | None, typer.Option(hidden=True)] = None,  # a model keeps its scheme; this only checks it
    sentences: Annotated[
        bool, typer.Option("--sentences", help="A row for every sentence: a table to correct, for train and --given.")
    ] = False,
    doubtful_first: Annotated[
        bool, typer.Option("--doubtful-first", help="As --sentences, with the most doubtful rows on top.")
    ] = False,
    given: Annotated[
        list[Path] | None,
        typer.Option(help="A corrected file: its labels are kept, and the rest is tagged around them."),
    ] = None,
    one_tale: choices.OneTaleOption = False,
    titles: choices.TitlesOption = None,
    decoder: choices.DecoderOption = None,
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Give them for given segments too.")] = False,
    threshold: choices.ThresholdOption = None,
    scenario: choices.ScenarioOption = None,
    format: Annotated[TagFormat | None, FORMAT] = None,
    output: OutputOption = None,
    resume: ResumeOption = False,
    jobs: JobsOption = 1,
    scheduler: SchedulerOption = None,
) -> None:
    """Label tales with Propp's functions, or with the labels of your own --model."""
    from pgm_narr.cli.support.labelling import (
        TaleLabeller,
        is_labelled_file,
        plain_story,
        read_for_tagging,
        share_out,
    )
    from pgm_narr.io import tables
    from pgm_narr.tagging.formats.sentence_tables import holds_corrections

    if not paths and sys.stdin.isatty():
        raise InputError("name a tale, a table or a folder to tag, or pipe a tale in; `pgm-narr demo` shows an example")
    files = choices.input_files(paths or [STDIN], scenario, lenient=True, with_documents=True)
    given_files = choices.input_files(given or [], None)
    choices.check_files(output, format, *files, *given_files, model, has_pages=True)
    if output is not None and holds_corrections(output):
        raise InputError(f"{output}: it holds your corrections; choose another name, or delete it first")
    annotating = choices.annotating(threshold, titles, one_tale, with_bar=jobs == 1 and scheduler is None)
    form = _form(format, output, sentences or doubtful_first)
    piped = [plain_story("stdin", read_stdin(), "standard input")] if STDIN in files else []
    tagger = choices.fitted_tagger(model, preset, scheme)
    tagger.set_params(**choices.decoder_params(decoder))
    corrected = choices.read_stories(given_files, tagger.scheme_)
    stems = Counter(file.stem.lower() for file in files)

    def read(file: Path) -> Iterable[Any]:
        name = file.stem if stems[file.stem.lower()] == 1 else str(file)  # or two tales would be read back as one
        return piped if file == STDIN else read_for_tagging(file, name, tagger.scheme_)

    shared = share_out(corrected, lambda: _readable(files, read)) if corrected else {}
    labeller = TaleLabeller(tagger, form, probabilities, annotating, shared, not (model or preset))

    def write(records: Records) -> None:
        if form == "html":
            emit_page(records, tagger.scheme_.title or "Labelled stories", output)
        elif form == "doccano":
            emit(records, "jsonl", output)
        elif form == "marked":
            with text_output(output) as stream:
                stream.writelines(record["marked"] for record in records)
        elif form == "sentences":
            _write_for_correction(records, doubtful_first, format, output)
        else:
            chosen = format or tables.format_of(output)
            records, columns = _columns(records, files, probabilities, chosen in ("csv", "tsv", "xlsx"))
            if chosen != "table":
                emit(records, format, output, columns)
            elif "segment" not in columns:
                _write_tales(records, output)
            else:
                hidden = set(_NOT_ON_SCREEN)
                if not (tagger.decoder or tagger.experts):  # the text presets seek no proof
                    hidden.add("optimal")
                if all(label == name for label, name in tagger.scheme_.names.items()):
                    hidden.add("name")
                emit(records, format, output, [each for each in _ORDER.split() if each in {*columns} - hidden])

    run = CorpusRun(files, read, labeller, jobs=jobs, scheduler=scheduler)
    versions = [model_version(file, preset) for file in (model, *given_files)]
    settings = f"{versions} {decoder} {probabilities} {threshold} {titles} {one_tale} {form}"
    run_corpus(run, write, output, resume, settings)
    if form == "spans" and output is not None and output.suffix.lower() == ".xlsx" and not is_labelled_file(files[0]):
        say(f"{output} has a row for each span. To correct the labels, --sentences gives a row for every sentence")


def _readable(files: Sequence[Path], read: Callable[[Path], Iterable[Any]]) -> Iterator[Any]:
    for file in files:
        with suppress(InputError):  # the run reports a bad file
            yield from read(file)


def _form(format: str | None, output: Path | None, by_sentence: bool) -> str:
    form = "html" if wants_page(format, output) else str(format) if format in ("marked", "doccano") else "spans"
    if by_sentence and form != "spans":
        raise InputError(f"--sentences and --doubtful-first make a table; {form} holds all of the text as it is")
    if by_sentence and output is not None and str(format or output.suffix.lower()) in ("table", ".txt", ""):
        raise InputError(f"{output}: an aligned table cannot be read back; to correct it, write .xlsx or .csv")
    return "sentences" if by_sentence else form


def _columns(records: Records, files: Sequence[Path], probabilities: bool, with_own: bool) -> tuple[Records, list[str]]:
    """The records as they were, and the columns for them: ours, then the user's own."""
    from pgm_narr.cli.support.labelling import is_labelled_file

    records = iter(records)
    first = next(records, {})
    kinds = set(map(is_labelled_file, files)) if len(files) > 1 or not first else {"segment" in first}
    wanted = {"story", "label", "symbol", "name", "text"}
    wanted.update(
        _SEGMENT_COLUMNS if True in kinds else (), _SPAN_COLUMNS if False in kinds or "start" in first else ()
    )
    wanted.update(["file"] if len(files) > 1 else (), ["probability", "runners_up"] if probabilities else ())
    records, found = chain([first] if first else [], records), list(first)
    if with_own and True in kinds and (first.get("text") or len(files) > 1):  # a later story may bring more columns
        records, found = spooled(records)
    own = [each for each in found if each not in {*wanted, "file"}]
    return records, [*(each for each in _ORDER.split() if each in wanted), *own]


def _write_for_correction(records: Records, doubtful_first: bool, format: str | None, output: Path | None) -> None:
    from pgm_narr.tagging.formats.sentence_tables import numbered_rows

    rows = list(_named_apart(records))
    kinds = {"suggested" not in row for row in rows}
    if len(kinds) > 1:
        raise InputError("one table cannot hold both sentences and given segments; tag them in two runs")
    if kinds == {True}:
        rows = [row | {"segment": number, "doubt": 1 - row["probability"]} for number, row in enumerate(rows, 1)]
        rows.sort(key=lambda row: -row["doubt"] if doubtful_first else 0)
        emit(rows, format, output, list(dict.fromkeys(key for row in rows for key in row if key != "file")))
    else:
        rows, columns = numbered_rows(rows, doubtful_first)
        emit(rows, format, output, columns)


def _named_apart(records: Records) -> Iterator[dict[str, Any]]:
    """In one table, the stories of two files must not share a name."""
    from pgm_narr.io.tables import fold

    taken: set[str] = set()
    for (_, story), rows in groupby(records, lambda record: (record["file"], record["row"]["story"])):
        name, copy = story, 1
        while fold(name) in taken:
            copy += 1
            name = f"{story} ({copy})"
        taken.add(fold(name))
        yield from (record["row"] | {"story": name} for record in rows)


def _write_tales(records: Records, output: Path | None) -> None:
    """Each tale's spans, then its formula."""
    from pgm_narr.io import tables
    from pgm_narr.tagging.scheme import in_moves

    with text_output(output) as stream:
        for index, (_, group) in enumerate(groupby(records, itemgetter("file", "story", "tale"))):
            spans = list(group)
            file, story, title = itemgetter("file", "story", "title")(spans[0])
            heading = file if title == story and story in (Path(file).stem, file, "stdin") else f"{file}: {title}"
            stream.write(("\n" if index else "") + heading + "\n")
            names = ["name"] if all(span["symbol"] == span["name"] for span in spans) else ["symbol", "name"]
            tables.write_records(spans, stream, columns=["start", "end", *names, "probability", "text"])
            stream.write(f"Formula: {in_moves(map(itemgetter('move', 'symbol'), spans))}\n")
