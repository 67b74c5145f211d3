"""Rules to compare with."""
