"""The paper's study, and scores from plain text."""
