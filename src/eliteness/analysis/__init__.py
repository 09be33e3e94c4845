"""Text analysis. Documents, queries and snippets all get their terms here."""
