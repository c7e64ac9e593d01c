"""What the commands share: options, output, choosing a tagger, and the run over a corpus."""
