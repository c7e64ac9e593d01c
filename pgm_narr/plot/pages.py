"""Self-contained HTML pages. Every text goes through Jinja2's escaping, and a page has no script and loads nothing."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from pgm_narr.core.errors import InputError
from pgm_narr.io.files import PathLike, replacing_text

if TYPE_CHECKING:
    import jinja2

Section = dict[str, Any]  # plain data, so that it can cross processes and wait in a journal


@cache
def template(name: str) -> "jinja2.Template":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pgm_narr.plot"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["chance"] = "{:.2f}".format
    return environment.get_template(name)


def render(sections: Iterable[Mapping[str, Any]], title: str) -> Iterator[str]:
    """The page, piece by piece, holding one section at a time."""
    return template("page.html").generate(sections=sections, title=title)


def sections_of(annotation: Any, title: str = "") -> list[Section]:
    from pgm_narr import tagging
    from pgm_narr.plot import clause_sections, collection_page, tale_sections
    from pgm_narr.relations.annotate.annotation import Annotation as Clauses

    if isinstance(annotation, tagging.Annotation):
        return tale_sections.of_spans(annotation, title)
    if isinstance(annotation, tagging.Collection):
        return [collection_page.of_collection(annotation, title)]
    if isinstance(annotation, Clauses):
        return [clause_sections.of_clauses(annotation, title)]
    raise InputError(f"a page shows what annotate(text) gives, or a Collection, not a {type(annotation).__name__}")


def page(annotation: Any, path: PathLike | None = None, title: str = "") -> str:
    """The HTML page for what either `annotate` gave, or for a `Collection`; with `path`, it is also saved."""
    html = "".join(render(sections_of(annotation, title), title or "pgm-narr"))
    if path is not None:
        with replacing_text(path) as stream:
            stream.write(html)
    return html
