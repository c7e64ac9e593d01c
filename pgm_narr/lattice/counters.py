"""All `Counts` factors as one set of capped counters."""

from collections.abc import Sequence

import numpy as np

from pgm_narr.factors import Counts
from pgm_narr.factors.immutable import Immutable

WORD_BITS = 62


class Counters(Immutable):
    """`table` is counters × counts, weighted; `counted` is counters × labels; past `caps` a counter's score is flat.

    A search packs the counts into a key of int64 words, after word 0, which holds the automaton's state.
    """

    def __init__(self, factors: Sequence[Counts], n_labels: int) -> None:
        width = max((factor.table.shape[1] for factor in factors), default=1)
        rows: dict[bytes, np.ndarray] = {}
        for factor in factors:
            padded = factor.weight * factor.table[:, np.minimum(np.arange(width), factor.table.shape[1] - 1)]
            for counted, row in zip(factor.counted, padded, strict=True):
                rows[counted.tobytes()] = rows.get(counted.tobytes(), 0.0) + row
        table = np.array(list(rows.values())).reshape(len(rows), width)
        self.counted = np.frombuffer(b"".join(rows), bool).reshape(len(rows), n_labels).copy()
        self.caps = ((table != table[:, -1:]) * np.arange(1, width + 1)).max(axis=1, initial=0)
        self.table = np.ascontiguousarray(table[:, : self.caps.max(initial=0) + 1])
        self.depth = int(self.counted.sum(axis=0).max())  # the most counters that one label has
        self.is_hard = bool((self.table == -np.inf).any())

        fields = np.zeros((len(rows), 4), np.int64)  # word, shift, mask, cap
        word, shift = 0, WORD_BITS + 1
        for counter, cap in enumerate(self.caps.tolist()):
            if shift + cap.bit_length() > WORD_BITS:
                word, shift = word + 1, 0
            fields[counter] = word, shift, (1 << cap.bit_length()) - 1, cap
            shift += cap.bit_length()
        self.fields, self.key_words = fields, word + 1

        # The counters of label l are of_label[label_starts[l] : label_starts[l + 1]].
        self.of_label = np.nonzero(self.counted.T)[1].astype(np.uint32)
        self.label_starts = np.append(0, np.cumsum(self.counted.sum(axis=0))).astype(np.uint32)

    def __len__(self) -> int:
        return len(self.table)
