"""Ratios of modified Bessel functions K, at orders where K itself overflows."""

import numpy as np
from numpy.polynomial import Polynomial
from scipy import special

_TERMS = 7
_SERIES_FROM = 9.0  # the series is good to 3e-7 from here on, and below it K does not overflow


def _series(terms: int) -> np.ndarray:
    """A row for each of the polynomials c_1, c_2, ... in -z K'(z) / K(z) = s + c_1(q) + c_2(q) / s + ...

    Here s² = order² + z² and q = z² / s². They follow from Bessel's equation, which for that
    quantity y reads y² - s² = z y'. None has a constant term, so the columns are for q, q², ...
    """
    q = Polynomial([0, 1])
    polynomials = [Polynomial([1])]
    for k in range(terms):
        derivative = (1 - k) * q * polynomials[k] + 2 * q * (1 - q) * polynomials[k].deriv()
        polynomials.append((derivative - sum(polynomials[i] * polynomials[k + 1 - i] for i in range(1, k + 1))) / 2)
    coefficients = np.zeros((terms, terms), np.float32)
    for row, polynomial in zip(coefficients, polynomials[1:], strict=True):
        row[: polynomial.degree()] = polynomial.coef[1:]
    return coefficients


_SERIES = _series(_TERMS)


def bessel_k_ratio(order: np.ndarray, z: np.ndarray) -> np.ndarray:
    """K(order - 1, z) / K(order, z), for any real order and z > 0."""
    z_squared = z * z
    s_squared = order * order + z_squared
    s = np.sqrt(s_squared)
    # The correction is small beside the leading term, so single precision serves, at twice the speed.
    q, inverse = (z_squared / s_squared).astype(np.float32), 1 / s.astype(np.float32)
    powers = np.empty((_TERMS, len(q)), np.float32)
    powers[0] = q
    for degree in range(1, _TERMS):
        np.multiply(powers[degree - 1], q, out=powers[degree])
    *larger_terms, correction = _SERIES @ powers
    for term in reversed(larger_terms):
        correction *= inverse
        correction += term
    outer = s + np.abs(order)
    leading = np.where(order > 0, z_squared / outer, outer)  # s - order, without cancellation
    ratio = (leading + correction) / z
    small = np.flatnonzero(s < _SERIES_FROM)
    if len(small):
        ratio[small] = special.kve(order[small] - 1, z[small]) / special.kve(order[small], z[small])
    return ratio
