"""Find the files that the sources hold, and give each its name and its read options."""
