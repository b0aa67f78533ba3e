"""A verdict as a document: the report, the evidence beside it, and redoing the scoring."""
