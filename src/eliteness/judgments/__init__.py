"""The files of a test collection: queries, relevance judgments and runs."""
