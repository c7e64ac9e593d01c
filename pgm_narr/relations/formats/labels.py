"""A corpus's labelled links, under a scheme."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from pgm_narr.relations import schemes
from pgm_narr.relations.documents import Document, nearest_partners

log = logging.getLogger(__name__)


def apply_scheme(documents: Sequence[Document], scheme: str, rst: bool) -> None:
    """Relabel the links, and keep each clause's nearest. Their directions go, which would give the label away."""
    dropped: Counter[str | None] = Counter()
    for document in documents:
        kept = []
        for link in document.links:
            place = f"{document.source}, line {link.line}"
            relation = schemes.counterpart(link.relation, link.direction, scheme, place, rst)
            if relation == schemes.DROPPED:
                dropped[link.relation] += 1
            else:
                kept.append(replace(link, relation=relation, direction=None))
        document.links, document.scheme = nearest_partners(kept), scheme
    if dropped and scheme != "sdrt8":  # which is known to drop half of a text's links
        names = ", ".join(f"{name} ({count})" for name, count in dropped.most_common(10))
        log.warning("%s: left out links that have no counterpart in SDRT: %s", documents[0].source, names)
