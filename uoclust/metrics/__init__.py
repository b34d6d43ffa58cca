"""Scores against a reference: K for clusterings, DER for diarizations."""
