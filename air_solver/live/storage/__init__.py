"""An experiment's SQLite file."""
