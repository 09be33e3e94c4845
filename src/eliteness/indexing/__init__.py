"""Turning documents into segments, and merging segments."""
