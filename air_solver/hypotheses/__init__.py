"""Model classes, their checks and the standard families."""
