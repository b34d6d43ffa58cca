"""The one engine that assigns additive statistics to a table of speakers."""
