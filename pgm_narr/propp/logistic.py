"""Logistic regression on a handful of features, drawn towards given coefficients."""

import numpy as np


def sigmoid(scores: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -scores))


def fit_logistic(rows: np.ndarray, targets: np.ndarray, prior: np.ndarray, precision: float) -> np.ndarray:
    """The most probable coefficients under a normal prior around `prior`. scikit-learn's can only be around zero."""
    from scipy.optimize import minimize

    def objective(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        scores, change = rows @ coefficients, coefficients - prior
        loss = np.logaddexp(0, scores).sum() - scores @ targets + precision / 2 * change @ change
        return loss, rows.T @ (sigmoid(scores) - targets) + precision * change

    return minimize(objective, prior, jac=True, method="L-BFGS-B").x
