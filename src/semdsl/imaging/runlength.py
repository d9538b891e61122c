"""A zlib stream for data that is mostly runs, such as a filtered mask (RFC 1950 and 1951).

It looks for nothing but runs and has one Huffman code, so there is no table to set up. On a mask
of 256 x 256 that set-up is most of a general compressor's time.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from semdsl.runtime.kernels import kernel

Code = tuple[int, int]  #: bits as they are written, and their number

SHORTEST_RUN, LONGEST_RUN = 3, 258
END_OF_BLOCK = 256

#: Bits for each byte value, the end of the block and the 29 classes of length. Short for what a
#: mask less the row above holds (0, 1, 255) and for the filter's number (2); the code is complete.
_SIZES = [2, 4, 4, *[11] * 132, *[12] * 120, 4, *[6] * 30]

#: Bits for each of those sizes in the header, and the order in which the format lists them.
_SIZE_SIZES = {11: 1, 12: 2, 6: 3, 1: 4, 2: 5, 4: 5}
_SIZE_ORDER = (16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15)


def _huffman(sizes: Sequence[int]) -> list[Code]:
    """The canonical code with these sizes."""
    codes, value, last = [(0, 0)] * len(sizes), 0, 0
    for size, symbol in sorted((size, symbol) for symbol, size in enumerate(sizes) if size):
        value <<= size - last
        codes[symbol] = int(f"{value:0{size}b}"[::-1], 2), size
        value, last = value + 1, size
    return codes


def _joined(*codes: Code) -> Code:
    bits = count = 0
    for more, size in codes:
        bits, count = bits | more << count, count + size
    return bits, count


def _tables() -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """The codes of the header, of each symbol, and of repeating the last byte n times."""
    symbols, size_codes = _huffman(_SIZES), _huffman([_SIZE_SIZES.get(n, 0) for n in range(19)])
    # zlib's mark; a last block with its own codes; 286 symbols, 2 distances and 19 sizes.
    header = [(0x0178, 16), (0b101, 3), (29, 5), (1, 5), (15, 4)]
    header += [(_SIZE_SIZES.get(size, 0), 3) for size in _SIZE_ORDER]
    header += [size_codes[size] for size in (*_SIZES, 1, 1)]
    one_back, repeats = (0, 1), [(0, 0)] * SHORTEST_RUN
    for number, code in enumerate(symbols[END_OF_BLOCK + 1 : -1]):
        extra = max(number // 4 - 1, 0)
        repeats += [_joined(code, (offset, extra), one_back) for offset in range(2**extra)]
    repeats[LONGEST_RUN] = _joined(symbols[-1], one_back)
    return np.array(header), np.array(symbols), np.array(repeats)


_HEADER, _SYMBOLS, _REPEATS = _tables()


def deflate_runs(data: NDArray[np.uint8]) -> bytes:
    """A zlib stream of an array's bytes. Right for any data, but compact only for runs."""
    import imagecodecs

    flat = np.ascontiguousarray(data).reshape(-1)
    packed = np.empty(len(flat) * max(_SIZES) // 32 + len(_HEADER), "<u4")
    size = _pack(flat, flat[: len(flat) & ~7].view(np.uint64), packed)
    checksum: int = imagecodecs.deflate_adler32(flat)
    return packed.view(np.uint8)[:size].tobytes() + checksum.to_bytes(4)


@kernel
def _append(
    packed: NDArray[np.uint32], bits: int, written: int, code: NDArray[np.int64]
) -> tuple[int, int]:
    """Add a code to the word being filled. Returns that word, and the bits written in all."""
    bits |= code[0] << (written & 31)
    packed[written >> 5] = bits
    return bits >> ((written & 31) + code[1] & 32), written + code[1]


@kernel
def _pack(data: NDArray[np.uint8], words: NDArray[np.uint64], packed: NDArray[np.uint32]) -> int:
    bits = written = start = 0
    for k in range(len(_HEADER)):
        bits, written = _append(packed, bits, written, _HEADER[k])
    while start < len(data):
        value, end = data[start], start + 1
        eight = np.uint64(value) * np.uint64(0x0101010101010101)
        while end < len(data) and data[end] == value:
            end += 1
            if not end & 7:
                while end >> 3 < len(words) and words[end >> 3] == eight:
                    end += 8
        bits, written = _append(packed, bits, written, _SYMBOLS[value])
        start += 1
        while end - start >= SHORTEST_RUN:
            length = min(end - start, LONGEST_RUN)
            bits, written = _append(packed, bits, written, _REPEATS[length])
            start += length
    bits, written = _append(packed, bits, written, _SYMBOLS[END_OF_BLOCK])
    packed[written >> 5] = bits
    return (written + 7) >> 3
