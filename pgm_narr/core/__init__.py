"""What every other package shares: errors, checks, labels, limits and the estimator base."""
