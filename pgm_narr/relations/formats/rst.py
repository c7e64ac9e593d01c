"""RST: trees as rstWeb and RSTTool save them (`.rs3`, `.rs4`), and their dependencies (`.rsd`)."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.io.files import PathLike, read_decoded
from pgm_narr.relations import schemes
from pgm_narr.relations.documents import Document, Link, join_resumed
from pgm_narr.relations.formats.conllu import NEW_DOCUMENT, numbered_lines
from pgm_narr.relations.formats.cuts import Cut, parse_cuts

SUFFIXES = (".rs3", ".rs4", ".rsd")
RST_SAME_UNIT = "same-unit"
UNDIRECTED = "direction=unknown"  # among an `.rsd` segment's features: its head is its partner, and no nucleus
_SPAN = "span"
_FURTHER = re.compile(r"([^:|]+):([^|]+):0:0:_(?=\||$)")  # as we write a link; a secondary edge of eRST has a signal


class Dependency(NamedTuple):
    """A segment, and the number of the one that it hangs from; None for a root."""

    text: str
    head: int | None
    label: str | None
    line: int
    opens_paragraph: bool = False
    is_directed: bool = True
    further: tuple[tuple[int | None, str | None], ...] = ()  # heads and labels, where the links are no tree


@dataclass
class _Node:
    name: str
    parent: str | None
    label: str
    line: int
    kind: str  # "segment", or a group's type
    text: str = ""


def read_rst(path: PathLike, scheme: str | None = None) -> list[Document]:
    """The primary links. Among SDRT's relations, the parts that `same-unit` joins are one clause."""
    text, source = read_decoded(path), str(path)
    named = parse_rsd(text, source) if Path(path).suffix.lower() == ".rsd" else [("", parse_tree(text, source))]
    documents = [_document(name or Path(path).stem, each, source, bool(scheme)) for name, each in named if each]
    if not documents:
        raise InputError(f"{path}: no segments of text")
    if scheme:
        schemes.apply_scheme(documents, scheme, rst=True)
    return documents


def _document(name: str, segments: list[Dependency], source: str, joins_parts: bool) -> Document:
    cuts, paragraph = [], 0
    for segment in segments:
        paragraph += segment.opens_paragraph
        cuts.append(Cut(segment.text, paragraph))
    parse, units = parse_cuts(cuts, f"{source}, document {name!r}")
    arcs = [
        (number, head, label)
        for number, each in enumerate(segments)
        for head, label in ((each.head, each.label), *each.further)
        if head is not None
    ]
    if joins_parts or any(segment.label in schemes.GRANULARITY for segment in segments):
        same = [sorted(arc[:2]) for arc in arcs if (arc[2] or "").lower().replace("_", "-") == RST_SAME_UNIT]
        units = join_resumed(units, {later: earlier for earlier, later in same})
    links = []
    for number, head, label in arcs:
        own, other, segment = units[number], units[head], segments[number]
        if own != other:
            has_arrow = segment.is_directed and label not in schemes.GRANULARITY
            direction = ("1>2" if own < other else "1<2") if has_arrow else None
            links.append(Link(min(own, other), max(own, other), label, direction, line=segment.line))
    attached = {0, *(number for arc in arcs for number in arc[:2])}
    links += [
        Link(units[number - 1], units[number], line=segment.line, partner_known=False)
        for number, segment in enumerate(segments)
        if number not in attached
    ]
    return Document(name, links, parse, schemes.gum_mode(name), sorted(set(units)), source=source)


def parse_tree(text: str, source: str) -> list[Dependency]:
    """A satellite hangs from its nucleus's head, and each later nucleus of a relation from the first one's head."""
    nodes, kinds = _nodes(text, source)
    segments = [node for node in nodes.values() if node.kind == "segment"]
    children = defaultdict[str | None, list[_Node]](list)
    for node in nodes.values():
        if node.parent is not None and node.parent not in nodes:
            raise InputError(f"{source}, line {node.line}: its parent {node.parent!r:.40} is not in the file")
        if node.parent is not None and kinds and node.label not in (*kinds, _SPAN, ""):
            raise unknown("relation", node.label, kinds, f"{source}, line {node.line} (against the file's header)")
        if node.kind == "segment" and not node.text.strip():
            raise InputError(f"{source}, line {node.line}: segment {node.name!r:.40} has no text")
        children[node.parent].append(node)
    top_down = list(children[None])
    for node in top_down:
        top_down += children[node.name]
    if stray := set(nodes).difference(node.name for node in top_down):
        raise InputError(f"{source}, line {min(nodes[name].line for name in stray)}: the parents form a cycle")

    def is_nucleus(child: _Node, parent: _Node) -> bool:
        if parent.kind == "multinuc":
            return child.label == _SPAN or "multinuc" in kinds.get(child.label, ["multinuc"])
        return parent.kind != "segment" and child.label == _SPAN

    heads = {node.name: number for number, node in enumerate(segments)}
    for node in reversed(top_down):
        below = [child for child in children[node.name] if child.name in heads]
        if nuclei := [heads[child.name] for child in below if is_nucleus(child, node)]:
            heads[node.name] = min(nuclei)
        elif below and node.kind != "segment":
            raise InputError(f"{source}, line {node.line}: group {node.name!r:.40} has no nucleus")
    found = [Dependency(node.text, None, None, node.line) for node in segments]
    for node in top_down:
        if node.parent is not None and node.name in heads and heads[node.name] != heads[node.parent]:
            label = None if node.label in (_SPAN, "") else node.label
            found[heads[node.name]] = found[heads[node.name]]._replace(head=heads[node.parent], label=label)
    return found


def _nodes(text: str, source: str) -> tuple[dict[str, _Node], dict[str, list[str]]]:
    """The segments and groups by their ids, and the types that the header gives each relation."""
    nodes: dict[str, _Node] = {}
    kinds: dict[str, list[str]] = {}
    inside: list[_Node | None] = [None]
    parser = expat.ParserCreate()
    skipped = text[: len(text) - len(text.lstrip())].count("\n")

    def start(tag: str, attributes: dict[str, str]) -> None:
        value = defaultdict(str, {key: each.strip() for key, each in attributes.items()})
        line, node = parser.CurrentLineNumber + skipped, inside[-1]
        if tag == "rel":
            kinds.setdefault(value["name"], []).append(value["type"])
        elif tag in ("segment", "group"):
            if not value["id"] or value["id"] in nodes:
                raise InputError(f"{source}, line {line}: each {tag} needs an id of its own")
            kind = tag if tag == "segment" else value["type"] or _SPAN
            node = nodes[value["id"]] = _Node(value["id"], value["parent"] or None, value["relname"], line, kind)
        inside.append(node)

    def characters(data: str) -> None:
        if inside[-1]:
            inside[-1].text += data

    def refuse_entity(*_: object) -> None:
        raise InputError(f"{source}, line {parser.CurrentLineNumber + skipped}: an RST file declares no entities")

    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: inside.pop()
    parser.CharacterDataHandler, parser.EntityDeclHandler, parser.buffer_text = characters, refuse_entity, True
    try:
        parser.Parse(text.lstrip(), True)
    except expat.ExpatError as error:
        place = f"{source}, line {error.lineno + skipped}"
        raise InputError(
            f"{place}: not XML at character {error.offset + 1}: {expat.ErrorString(error.code)}"
        ) from error
    return nodes, kinds


def parse_rsd(text: str, source: str) -> list[tuple[str, list[Dependency]]]:
    """A line for each segment: its id, text, four other cells, its head's id and its label. Comments name documents."""
    documents: list[tuple[str, list[tuple[int, list[str]]]]] = [("", [])]
    for number, line in numbered_lines(text):
        if found := NEW_DOCUMENT.fullmatch(line.strip()):
            documents.append(((found[1] or "").strip(), []))
        elif line.strip() and not line.startswith("#"):
            cells = [cell.strip() for cell in line.split("\t")]
            if len(cells) < 8 or not cells[1]:
                raise InputError(f"{source}, line {number}: expected 10 tab-separated cells, with text in the second")
            documents[-1][1].append((number, cells))
    return [(name, _dependencies(rows, source)) for name, rows in documents]


def _dependencies(rows: list[tuple[int, list[str]]], source: str) -> list[Dependency]:
    numbers: dict[str, int] = {}
    for line, cells in rows:
        if cells[0] in numbers or cells[0] == "0":
            raise InputError(f"{source}, line {line}: each segment needs an id of its own, other than 0")
        numbers[cells[0]] = len(numbers)
    found = []
    for line, (name, words, _, _, _, features, head, label, *rest) in rows:
        arcs = [(head, re.sub("_[rm]$", "", label)), *_FURTHER.findall("".join(rest[:1]))]
        for head, _ in arcs:
            if head == name or not (head in numbers or head in ("0", "_")):
                raise InputError(f"{source}, line {line}: head {head!r:.40} is not the id of another segment")
        first, *further = ((numbers.get(head), None if label in ("", "_") else label) for head, label in arcs)
        opens = "para=" in features or "heading=" in features
        found.append(Dependency(words, *first, line, opens, UNDIRECTED not in features, tuple(further)))
    return found
