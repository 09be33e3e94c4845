"""Text to terms. Documents, queries and snippets all pass through here."""
