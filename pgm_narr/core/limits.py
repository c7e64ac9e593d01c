"""Sizes past which input is refused at once. They are read at each use, so a program may raise one."""

from pgm_narr.core.errors import LimitError

FILE_BYTES = 1_000_000_000
MODEL_BYTES = 2_000_000_000  # unpacked
TABLE_COLUMNS = 16_384
STORY_LENGTH = 1_000_000
COLLECTION_TALES = 10_000
LABELS = 2_000
AUTOMATON_STATES = 100_000
AUTOMATON_ARCS = 20_000_000  # states × labels
LATTICE_CELLS = 200_000_000  # positions × states, and positions × beam width
TABLE_FACTOR_CELLS = 50_000_000  # the scores of one Table factor
TRELLIS_CELLS = 50_000_000  # what exact inference may hold for tables and counts; past it, posteriors are estimated
PATTERN_SIZE = 1_000  # labels and wildcards, with repeats written out
BEAM_WIDTH = 5_000_000
TOP_K = 100_000
SAMPLES = 10_000_000
ENUMERATION = 5_000_000  # sequences
ILP_VARIABLES = 500_000
NETWORK_TABLE_CELLS = 10_000_000


def check(limit: str, size: float, what: str, advice: str = "") -> None:
    """Refuse `what` if its size is past the limit with this name."""
    if size > globals()[limit]:
        refusal = f"{what} is past the limit of {globals()[limit]:,} (pgm_narr.limits.{limit})"
        raise LimitError(f"{refusal}; {advice}" if advice else refusal)
