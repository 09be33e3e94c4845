"""Second passes and relevance feedback."""
