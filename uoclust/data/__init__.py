"""INPUT as utterances, and tools for Kaldi data directories."""
