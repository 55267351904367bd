"""What decides the cost of an FFT of a given length."""

import functools


@functools.lru_cache(1024)
def largest_prime_factor(length: int) -> int:
    factor = 2
    while factor * factor <= length:
        length, factor = (
            (length // factor, factor) if length % factor == 0 else (length, factor + 1)
        )
    return length
