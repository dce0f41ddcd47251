"""The CRC-32 of two stretches of bytes joined, from theirs alone, which Python's zlib lacks."""

_POLYNOMIAL = 0xEDB88320  # with its bits reversed, as in the checksums: the top bit stands for 1
_X_TO_THE_8 = 1 << 23  # multiplying by it appends one zero byte


def joined_crc(first: int, second: int, second_length: int) -> int:
    """Returns `zlib.crc32(a + b)`, given `zlib.crc32(a)`, `zlib.crc32(b)` and `len(b)`.

    >>> from zlib import crc32
    >>> joined_crc(crc32(b"to"), crc32(b"ken"), 3) == crc32(b"token")
    True
    """
    power = _X_TO_THE_8
    while second_length:
        if second_length & 1:
            first = _product(first, power)
        power = _product(power, power)
        second_length >>= 1
    return first ^ second


def _product(one: int, other: int) -> int:
    """Multiplies two polynomials of bits, modulo the checksum's."""
    product = 0
    for bit in reversed(range(32)):
        if one >> bit & 1:
            product ^= other
        other = other >> 1 ^ _POLYNOMIAL if other & 1 else other >> 1
    return product
