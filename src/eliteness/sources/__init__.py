"""Files to documents, queries, judgments and runs."""
