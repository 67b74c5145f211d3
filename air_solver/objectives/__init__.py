"""AIR, MAIR, the DEC and the information ratio, and the certificate that judges a solution."""
