"""Tables of results: a row per visitor, or counts."""
