"""What is read off a parse: the nodes' values, and the classifiers' cues."""
