"""Whole jobs, from paths to an OUT. Each function does what one command does."""
