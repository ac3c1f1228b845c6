"""The example module with NumPy, on the host."""

import gc
import weakref

import numpy as np
import pytest
import tenspan_example as ts

LAYOUTS = {
    "packed": lambda x: x,
    "sliced": lambda x: x[1:, ::2],
    "reversed": lambda x: x[::-1, ::-1],
    "transposed": lambda x: x.T,
    "broadcast": lambda x: np.broadcast_to(x[1], x.shape),
    "one row": lambda x: x[2:3],
}


def numbers():
    return np.arange(12, dtype="f4").reshape(3, 4).copy()


class Legacy:
    """A producer from before DLPack 1.0."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_read_in_place(layout):
    x = LAYOUTS[layout](numbers())
    e = np.exp(x)
    np.testing.assert_allclose(
        np.from_dlpack(ts.softmax(x)), e / e.sum(1, keepdims=True), 1e-5
    )
    back = np.from_dlpack(ts.share(x))
    np.testing.assert_array_equal(back, x, strict=True)
    assert back.ctypes.data == x.ctypes.data
    assert not back.flags.writeable


@pytest.mark.parametrize(
    "code",
    [
        "?",
        "i1",
        "i2",
        "i4",
        "i8",
        "u1",
        "u2",
        "u4",
        "u8",
        "f2",
        "f4",
        "f8",
        "c8",
        "c16",
    ],
)
def test_every_type_and_rank_keeps_its_meaning(code):
    for x in [numbers().astype(code), np.array(1, code), np.zeros((0, 3), code)]:
        np.testing.assert_array_equal(np.from_dlpack(ts.share(x)), x, strict=True)


def test_a_result_is_shared_by_its_consumers_and_outlives_its_object():
    image = np.arange(24, dtype="u1").reshape(2, 4, 3)[..., ::-1]
    result = ts.planes(image)
    first, second = np.from_dlpack(result), np.from_dlpack(Legacy(result))
    assert first.ctypes.data == second.ctypes.data == result.address
    del result
    np.testing.assert_allclose(second, image.transpose(2, 0, 1) / 255, 1e-6)
    first[0, 0, 0] = 7
    del first
    assert second[0, 0, 0] == 7


def test_a_producer_lives_exactly_as_long_as_it_is_needed():
    x = numbers()
    alive = weakref.ref(x)
    shared = ts.share(x)
    unused_capsule = shared.__dlpack__(max_version=(1, 0))
    with pytest.raises(ValueError):
        ts.add_to(np.zeros((2, 2), "f4"), x)
    del x, shared
    gc.collect()
    assert alive() is not None
    del unused_capsule
    assert alive() is None


def test_writes_reach_the_array():
    x, expected = numbers(), numbers()
    ts.add_to(x[::-1, 1::2], Legacy(numbers()[:, :2]))
    expected[::-1, 1::2] += numbers()[:, :2]
    np.testing.assert_array_equal(x, expected)


def test_what_must_not_be_written_is_refused():
    x, ones = numbers()[:, :3], np.ones((3, 3), "f4")
    with pytest.raises(ValueError, match="overlap another import"):
        ts.add_to(x, x.T)
    with pytest.raises(BufferError, match="indices may overlap"):
        ts.add_to(np.lib.stride_tricks.as_strided(x, (3, 3), (4, 4)), ones)
    with pytest.raises(BufferError, match="only DLPack 1.x"):
        ts.add_to(Legacy(x), ones)
    with pytest.raises(BufferError, match="only DLPack 1.x"):
        ts.share(x).__dlpack__()
    x.flags.writeable = False
    with pytest.raises(BufferError, match="flagged"):
        ts.add_to(x, ones)
    np.testing.assert_array_equal(x, numbers()[:, :3])


def test_a_wrong_array_is_an_exception_that_names_both_sides():
    with pytest.raises(
        TypeError, match=r"expected float32 \[_, _\], found float64 \[2, 3\]"
    ):
        ts.softmax(np.zeros((2, 3)))
    with pytest.raises(
        ValueError, match=r"expected uint8 \[_, _, 3\], found uint8 \[2, 2, 4\]"
    ):
        ts.planes(np.zeros((2, 2, 4), "u1"))
    with pytest.raises(
        ValueError, match=r"expected float32 \[_, _\], found float32 \[3\]"
    ):
        ts.softmax(np.zeros(3, "f4"))
    with pytest.raises(ValueError, match="not aligned"):
        ts.softmax(np.zeros(17, "u1")[1:].view("f4").reshape(2, 2))
    with pytest.raises(TypeError, match="expected an array, found list"):
        ts.softmax([1.0])
