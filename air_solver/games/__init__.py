"""AIR, MAIR and the DEC, and the certificate that judges a solution."""
