"""Find files, read their documents, and keep an index in step with them."""
