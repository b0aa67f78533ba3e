"""Training a language model on replies: what planting a mark and attacking one have in common."""
