"""Runs the command as python -m pgmkit.cli."""

from pgmkit.cli import main

main()
