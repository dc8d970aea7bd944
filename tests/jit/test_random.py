import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from evolarium.jit import Kernel
from evolarium.jit.random import Purpose, below, bits, derive, normal, stream, stream_key, uniform


def draw(key, index, rng, whole, real):
    rng[0] = derive(key, index)
    whole[0], whole[1] = bits(rng), below(rng, 1000)
    real[0], real[1] = uniform(rng), normal(rng)


compiled_draw = Kernel(draw, "a test")


def test_bits_are_splitmix64():
    rng = stream(1234567)
    assert [bits(rng) for _ in range(3)] == [6457827717110365317, 3203168211198807973, 9817491932198370423]


@given(st.integers(0, 2**64 - 1), st.integers(0, 2**62))
def test_compiled_streams_equal_plain_ones(key, index):
    results = []
    for function in (draw, compiled_draw):
        whole, real = np.zeros(2, np.uint64), np.zeros(2)
        function(np.uint64(key), index, stream(0), whole, real)
        results.append((whole.tolist(), real.round(12).tolist()))
    assert results[0] == results[1]


def test_no_two_streams_of_nearby_runs_are_the_same():
    keys = [
        stream_key(seed, generation, purpose) for seed in range(20) for generation in range(20) for purpose in Purpose
    ]
    assert len({derive(key, index) for key in keys for index in range(10)}) == 10 * len(keys)


def test_normal_numbers_have_the_right_spread():
    rng = stream(5)
    values = np.array([normal(rng) for _ in range(20_000)])
    assert abs(values.mean()) < 0.03
    assert abs(values.std() - 1) < 0.02
    assert abs((abs(values) > 1.96).mean() - 0.05) < 0.005
