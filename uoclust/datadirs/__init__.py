"""Tools for Kaldi data directories."""
