"""Runs the command as `python -m eliteness`."""

from eliteness.cli import main

main()
