"""A logarithm in plain arithmetic, which LLVM can vectorise as it cannot the library's."""

import math

from air_solver.compiling.decorators import formula
from air_solver.compiling.lanes import bits_of, from_bits

_ROOT_HALF, _MANTISSA = 0x3FE6A09E667F3BCD, 2**52 - 1
_LOG_2_HIGH, _LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10
"""The first has few enough digits for its multiples to be exact."""


@formula
def log_of(x: float) -> float:
    """For x from 0 to 1e280, to within two units in the last place.

    With x = m 2^e and m near 1, log m = 2 artanh s for s = (m - 1) / (m + 1), and s² < 0.03.
    """
    shifted = bits_of(x * 2.0**60) + (0x3FF << 52) - _ROOT_HALF  # no subnormal is left
    exponent = from_bits(0x433 << 52 | (shifted >> 52) & 0x7FF) - (2.0**52 + 1023 + 60)
    excess = from_bits((shifted & _MANTISSA) + _ROOT_HALF) - 1
    s = excess / (2 + excess)
    z = s * s
    y = z * z
    even = 2 / 3 + y * (2 / 7 + y * (2 / 11 + y * (2 / 15 + y * (2 / 19))))
    odd = 2 / 5 + y * (2 / 9 + y * (2 / 13 + y * (2 / 17 + y * (2 / 21))))
    small = exponent * _LOG_2_LOW - s * (excess - z * (even + z * odd))
    result = exponent * _LOG_2_HIGH + (excess + small)
    return result if x > 0 else -math.inf if x == 0 else math.nan
