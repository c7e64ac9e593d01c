from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pgm_narr.cli.support import choices
from pgm_narr.cli.support.common import FORMAT, PageFormat, emit, emit_report, progress, say, text_output
from pgm_narr.core.errors import located

if TYPE_CHECKING:
    from pgm_narr.tagging import Collection

CollectionFormat = StrEnum("CollectionFormat", [*PageFormat.__members__, "latex"])  # type: ignore[misc]
_OUTPUT_HELP = "A page (.html), tables (.xlsx, .csv), .tex, or the tree (.pdf). Repeat it."
_BY_SUFFIX = {".html": "html", ".htm": "html", ".tex": "latex", ".pdf": "figure", ".png": "figure", ".svg": "figure"}


class CollectionTable(StrEnum):
    tales = "tales"
    sequences = "sequences"
    nearest = "nearest"
    tree = "tree"


def collection(
    paths: Annotated[list[Path], typer.Argument(help="Books, tales, labelled files or folders.", show_default=False)],
    output: Annotated[list[Path] | None, typer.Option("--output", "-o", help=_OUTPUT_HELP)] = None,
    table: Annotated[CollectionTable | None, typer.Option(help="Only this table.")] = None,
    scheme: choices.AnySchemeOption = None,
    model: choices.ModelOption = None,
    preset: choices.PretrainedOption = None,
    one_tale: choices.OneTaleOption = False,
    titles: choices.TitlesOption = None,
    threshold: choices.ThresholdOption = None,
    format: Annotated[CollectionFormat | None, FORMAT] = None,
) -> None:
    """Compare tales: their formulas, frequent sequences, nearest tales, and a tree.

    Plain text is tagged first; labelled files are taken as they are.
    """
    from pgm_narr.cli.support.labelling import TaleLabeller, is_labelled_file, plain_story
    from pgm_narr.tagging import Collection
    from pgm_narr.text.documents import read_text

    files = choices.input_files(paths, None, with_documents=True)
    for path in output or ():
        kind = format or _BY_SUFFIX.get(path.suffix.lower())
        choices.check_files(path, kind, *files, model, choices.scheme_file(scheme), has_pages=True)
    labelled = [file for file in files if is_labelled_file(file) or _has_marks(file)]
    stories = {}
    if len(labelled) == len(files) and model is None:
        groups, chosen = choices.read_any_scheme([[file] for file in files], scheme)
        stories = dict(zip(files, groups, strict=True))
    else:
        tagger = choices.fitted_tagger(model, preset, scheme)
        chosen, annotating = tagger.scheme_, choices.annotating(threshold, titles, one_tale)
        labeller = TaleLabeller(tagger, "stories", annotating=annotating, picks_preset=not (model or preset))
        for file in progress(files, "Files"):
            if file in labelled:
                stories[file] = choices.read_stories([file], chosen)
            else:
                story = plain_story(file.stem, read_text(file), str(file))
                with located(str(file)):
                    stories[file] = labeller([story])
    tales = Collection([story for own in stories.values() for story in own], chosen)
    title = ", ".join(path.resolve().name for path in paths[:3]) + (", ..." if len(paths) > 3 else "")
    for path in output or [None]:  # type: ignore[list-item]
        _write(tales, title, table, format or (path and _BY_SUFFIX.get(path.suffix.lower())), path)
    if output:
        say(f"{len(tales):,} tales: {', '.join(map(str, output))}")


def _has_marks(file: Path) -> bool:
    from pgm_narr.propp import SCHEME
    from pgm_narr.tagging.formats.marked import is_marked
    from pgm_narr.text.documents import read_text

    return is_marked(read_text(file), SCHEME)


def _write(tales: "Collection", title: str, part: CollectionTable | None, format: Any, output: Path | None) -> None:
    from pgm_narr import plot
    from pgm_narr.io import tables
    from pgm_narr.io.files import replacing

    if format in ("html", "latex"):
        content = plot.page(tales, title=title) if format == "html" else tales.to_latex()
        with text_output(output) as stream:
            stream.write(content)
    elif format == "figure" and output is not None:
        figure: Any = plot.dendrogram(tales).figure
        with replacing(output) as scratch:
            figure.savefig(scratch, dpi=min(200, 30_000 / figure.get_figheight()))  # pixels have a limit
    elif part is not None:
        frame = getattr(tales, part)()
        emit(frame.to_dict("records"), format, output, list(frame.columns))
    else:
        on_screen = (format or tables.format_of(output)) == "table"
        frames = {"Tales": tales.tales(), "Frequent sequences": tales.sequences(5 if on_screen else 20)}
        if len(tales) > 1:
            frames["Nearest tales"] = tales.nearest(1).drop(columns="rank") if on_screen else tales.nearest()
            frames |= {} if on_screen else {"Tree": tales.tree()}
        emit_report({name: frame.to_dict("records") for name, frame in frames.items() if len(frame)}, format, output)
