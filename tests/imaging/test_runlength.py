import zlib

import imagecodecs
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from semdsl.imaging.runlength import deflate_runs


def from_runs(runs):
    return np.frombuffer(bytearray().join(bytes([value]) * n for value, n in runs), np.uint8)


@given(st.lists(st.tuples(st.integers(0, 255), st.integers(1, 600)), min_size=1, max_size=30))
def test_two_decoders_read_back_any_runs(runs):
    data = from_runs(runs)
    stream = deflate_runs(data)
    assert zlib.decompress(stream) == imagecodecs.deflate_decode(stream) == data.tobytes()


def test_every_run_length_and_the_worst_case():
    for data in (
        from_runs((length % 256, length) for length in range(1, 800)),
        np.tile(np.array([200, 201], np.uint8), 50_000),
    ):
        assert zlib.decompress(deflate_runs(data)) == data.tobytes()


def test_runs_are_packed_tightly():
    assert len(deflate_runs(np.zeros(2**16, np.uint8))) < 400
