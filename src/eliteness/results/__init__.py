"""What a search returns: hits, snippets and explanations."""
