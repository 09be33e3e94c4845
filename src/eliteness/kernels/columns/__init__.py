"""Reading serialized documents into columns, and every loop over a column's codes."""
