"""Discrete Bayesian networks with named nodes, and exact inference for whole tables of evidence."""

from pgm_narr.bayesnet.bayesian_network import BayesianNetwork
from pgm_narr.bayesnet.structure import naive_bayes, tree_augmented

__all__ = ["BayesianNetwork", "naive_bayes", "tree_augmented"]
