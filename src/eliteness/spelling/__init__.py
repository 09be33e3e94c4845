"""Completing and correcting words from the spellings that the documents have."""
