import itertools

import pytest

from skriesz._utils.fourier import COMPLEX_PRIMES, REAL_PRIMES, fast_length


def has_only(primes, number):
    for prime in primes:
        while number % prime == 0:
            number //= prime
    return number == 1


@pytest.mark.parametrize("primes", [REAL_PRIMES, COMPLEX_PRIMES])
def test_a_fast_length_is_the_next_with_only_small_factors(primes):
    wanted = [*range(1, 700), 23_171, 1_000_001]
    assert [fast_length(n, primes) for n in wanted] == [
        next(m for m in itertools.count(n) if has_only(primes, m)) for n in wanted
    ]
