"""Finds why GPUs will not come up, or did not, in a live account or cluster."""
