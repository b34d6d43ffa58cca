"""The stored model: who is known so far, so that new speech can be added without the old audio."""
