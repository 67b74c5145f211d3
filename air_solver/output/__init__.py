"""What leaves the program: files written whole or not at all, CSV and figures."""
