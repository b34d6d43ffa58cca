"""Utterances as points: unit vectors whose cosine says how alike two voices are."""
