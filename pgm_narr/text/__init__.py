"""Reading text: encoders, sentences, and the experts that score them."""

from pgm_narr.text.books import find_tales
from pgm_narr.text.documents import read_text
from pgm_narr.text.encoder import Encoder
from pgm_narr.text.experts import Descriptions, Encoded
from pgm_narr.text.parsing.clauses import ClauseSplitter
from pgm_narr.text.parsing.tuning import TunedEncoder
from pgm_narr.text.sentences import read_sentences, split_sentences

__all__ = [
    "ClauseSplitter",
    "Descriptions",
    "Encoded",
    "Encoder",
    "TunedEncoder",
    "find_tales",
    "read_sentences",
    "read_text",
    "split_sentences",
]
