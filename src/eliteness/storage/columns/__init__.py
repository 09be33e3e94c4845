"""Columns: each field's distinct values in order, and the code of each document's value among them."""
