"""From text to labelled clauses: partners, explanations and records."""
