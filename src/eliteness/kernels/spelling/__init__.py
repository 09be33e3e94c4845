"""Kernels for spellings: sorting and searching them, listing each document's, and finding those near a word."""
