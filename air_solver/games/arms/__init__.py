"""The adversarial game on independent arms, in O(K)."""
