"""Small dense matrices in compiled code, at sizes where a BLAS call costs more than its work."""
