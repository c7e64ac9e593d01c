"""Save labelled stories in a form that `read` takes back."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pgm_narr.core.errors import InputError
from pgm_narr.io import tables
from pgm_narr.io.files import PathLike, replacing_text
from pgm_narr.tagging.formats.annotations import labelled_stories, suggestion_rows
from pgm_narr.tagging.formats.doccano import span_record
from pgm_narr.tagging.formats.marked import marked_text
from pgm_narr.tagging.formats.sentence_tables import numbered_rows, sentence_rows
from pgm_narr.tagging.scheme import Spellings
from pgm_narr.tagging.spans.annotation import Annotation
from pgm_narr.tagging.story import Story

_SUFFIXES = (".xlsx", ".csv", ".tsv", ".jsonl", ".txt")


def write(stories: Iterable[Story] | Annotation, path: PathLike, scheme: Spellings | None = None) -> None:
    """Whole stories, or what `annotate` gave, become a table of sentences, spans (.jsonl) or marked text (.txt).

    Given segments become a table of segments. With a scheme, subtypes are spelt in its way.
    """
    suffix, name = Path(path).suffix.lower(), Path(path).stem
    annotation = stories if isinstance(stories, Annotation) else None
    scheme = scheme or (Spellings() if annotation is None else annotation.scheme)
    stories = labelled_stories(stories, name)
    if suffix not in _SUFFIXES:
        raise InputError(f"{path}: labelled stories are saved as {', '.join(_SUFFIXES)}")
    if len({story.id for story in stories}) < len(stories):
        raise InputError(f"{path}: two stories have one name, and would be read back as one; give each its own id")
    if suffix == ".txt":
        with replacing_text(path) as stream:
            stream.writelines(marked_text(stories, scheme))
    elif not any(story.is_whole for story in stories):
        rows = [row for story in stories for row in _segment_rows(story, scheme)]
        columns = list(dict.fromkeys(key for row in rows for key, value in row.items() if value not in (None, "")))
        tables.save_records(({key: row.get(key) for key in columns} for row in rows), path)
    elif suffix == ".jsonl":
        tables.save_records((span_record(story, scheme) for story in stories), path)
    else:
        plain = (row for story in stories for _, row, _ in sentence_rows(story, scheme))
        rows, columns = numbered_rows(plain if annotation is None else suggestion_rows(annotation, name))
        tables.save_records(rows, path, columns=columns)


def _segment_rows(story: Story, scheme: Spellings) -> Iterator[dict[str, Any]]:
    has_moves = any(segment.move for segment in story.segments)
    for each in story.segments:
        row = {
            "story": story.id,
            "title": story.title,
            "text": each.text,
            "focus": each.focus,
            "position": each.position,
        }
        label = each.label and scheme.spell(each.label, each.subtype, each.negative)
        yield row | {"label": label, **({"move": each.move + 1} if has_moves else {}), **each.features, **each.notes}
