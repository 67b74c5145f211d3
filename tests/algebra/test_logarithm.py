import math

import numpy as np

from air_solver.algebra.logarithm import log_of


def test_it_is_the_librarys_to_two_units_in_the_last_place():
    rng = np.random.default_rng(0)
    samples = (
        10 ** rng.uniform(-323, 280, 5000),
        1 + 1e-8 * rng.normal(size=500),
        rng.uniform(0.5, 2, 5000),
    )
    for x in np.hstack(samples).tolist():
        assert abs(log_of(x) - math.log(x)) <= 2 * math.ulp(math.log(x))
    assert (log_of(1.0), log_of(0.0)) == (0, -math.inf)
    assert math.isnan(log_of(math.nan))
