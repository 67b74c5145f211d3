"""Rules played against truths, many times over."""
