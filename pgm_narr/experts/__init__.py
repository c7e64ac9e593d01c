"""What learns from data and, given one story, yields a factor."""

from pgm_narr.experts.cardinality import Cardinality
from pgm_narr.experts.classifier import Classifier
from pgm_narr.experts.distributions import Distributions
from pgm_narr.experts.expert import Expert, RowExpert, Scores
from pgm_narr.experts.knn import KNN
from pgm_narr.experts.markov import MarkovChain
from pgm_narr.experts.neural import Neural

__all__ = [
    "KNN",
    "Cardinality",
    "Classifier",
    "Distributions",
    "Expert",
    "MarkovChain",
    "Neural",
    "RowExpert",
    "Scores",
]
