"""The example module with PyTorch, CuPy and JAX, on a GPU. Choose one with `-k torch`."""

import gc
import importlib
from contextlib import nullcontext

import numpy as np
import pytest
import tenspan_example as ts


class Torch:
    def __init__(self):
        self.xp = importlib.import_module("torch")

    def upload(self, x):
        return self.xp.tensor(x, device="cuda")

    def download(self, x):
        return x.cpu().numpy()

    def address(self, x):
        return x.data_ptr()

    def reverse(self, x):
        return x.flip(1)  # A copy: PyTorch has no negative strides.

    def side_stream(self):
        self.xp.cuda.synchronize()
        return self.xp.cuda.stream(self.xp.cuda.Stream())

    def late(self, x):
        self.xp.cuda._sleep(200_000_000)
        return x + 0


class CuPy:
    def __init__(self):
        self.xp = importlib.import_module("cupy")
        source = "for (long long start = clock64(); clock64() - start < 200000000;) {} y = x;"
        self.late = self.xp.ElementwiseKernel("T x", "T y", source)

    def upload(self, x):
        return self.xp.asarray(x)

    def download(self, x):
        return x.get()

    def address(self, x):
        return x.data.ptr

    def reverse(self, x):
        return x[:, ::-1]

    def side_stream(self):
        self.xp.cuda.Device().synchronize()
        return self.xp.cuda.Stream(non_blocking=True)


class Jax:
    def __init__(self):
        jax = importlib.import_module("jax")
        self.xp = jax.numpy
        # Adding 2^-40 changes no number of these tests, and the compiler cannot know that.
        self.late = jax.jit(
            lambda x: jax.lax.fori_loop(0, 5000, lambda _, y: y + 2.0**-40, x)
        )

    def upload(self, x):
        return self.xp.asarray(x)

    def download(self, x):
        return np.asarray(x)

    def address(self, x):
        return x.unsafe_buffer_pointer()

    def reverse(self, x):
        return x[:, ::-1]

    def side_stream(self):
        return nullcontext()  # JAX always runs on streams of its own.


LIBRARIES = {"torch": Torch, "cupy": CuPy, "jax": Jax}


@pytest.fixture(scope="module", params=LIBRARIES)
def lib(request):
    return LIBRARIES[request.param]()


def numbers(seed=0):
    return np.random.default_rng(seed).uniform(1, 5, (6, 8)).astype("f4")


def check_softmax(lib, result, x):
    e = np.exp(x)
    np.testing.assert_allclose(lib.download(result), e / e.sum(1, keepdims=True), 1e-5)


def test_nothing_is_copied_either_way(lib):
    x = lib.upload(numbers())
    assert ts.share(x).address == lib.address(x)
    result = ts.softmax(x)
    assert result.__dlpack_device__() == (2, 0)
    theirs = lib.xp.from_dlpack(result)
    assert lib.address(theirs) == result.address
    check_softmax(lib, theirs, numbers())


def test_sliced_and_reversed_inputs(lib):
    x, host = lib.upload(numbers()), numbers()
    for view, expected in [
        (x[1:, ::2], host[1:, ::2]),
        (lib.reverse(x), host[:, ::-1]),
        (x.T, host.T),
    ]:
        assert ts.share(view).address == lib.address(view)
        check_softmax(lib, lib.xp.from_dlpack(ts.softmax(view)), expected)


def test_a_cropped_image_and_an_empty_one(lib):
    host = np.arange(240, dtype="u1").reshape(8, 10, 3)
    for crop in [np.s_[2:7, 1:], np.s_[:0]]:
        planes = lib.xp.from_dlpack(ts.planes(lib.upload(host)[crop]))
        np.testing.assert_allclose(
            lib.download(planes), host[crop].transpose(2, 0, 1) / 255, 1e-6
        )


def test_an_input_that_a_side_stream_still_writes(lib):
    # The first rounds compile and load kernels, which waits for the GPU.
    inputs = [lib.upload(numbers(seed)) for seed in range(1, 4)]
    with lib.side_stream():
        for seed, x in enumerate(inputs, 1):
            check_softmax(
                lib, lib.xp.from_dlpack(ts.softmax(lib.late(x))), numbers(seed)
            )


def test_either_side_may_go_first(lib):
    x = lib.upload(numbers())
    shared = ts.share(x)
    del x
    gc.collect()
    others = [lib.upload(numbers(9)) for _ in range(4)]
    result = ts.softmax(shared)
    lib.xp.from_dlpack(result)
    gc.collect()
    theirs = lib.xp.from_dlpack(result)
    del result, shared
    assert lib.address(theirs) not in [ts.softmax(x).address for x in others]
    check_softmax(lib, theirs, numbers())


def test_a_result_is_not_reused_under_queued_work(lib):
    # Importing `other` waits for no stream of the library, so only the deleter guards the copy.
    x, other = lib.upload(numbers()), ts.share(lib.upload(numbers(9)))
    for _ in range(3):
        theirs = lib.xp.from_dlpack(ts.softmax(x))
        with lib.side_stream():
            copy = lib.late(theirs)
            del theirs
            reuse = [ts.softmax(other) for _ in range(4)]
            check_softmax(lib, copy, numbers())
        del reuse


def test_writing_in_place(lib):
    x, ones = lib.upload(numbers()[:, :6]), lib.upload(np.ones((6, 6), "f4"))
    if isinstance(lib, Jax):
        with pytest.raises(BufferError, match="read-only"):
            ts.add_to(x, ones)
        return
    with pytest.raises(ValueError, match="overlap another import"):
        ts.add_to(x, x.T)
    ts.add_to(x.T, ones)
    np.testing.assert_array_equal(lib.download(x), numbers()[:, :6] + 1)


def test_a_wrong_array_is_an_exception_that_names_both_sides(lib):
    with pytest.raises(
        TypeError, match=r"expected float32 \[_, _\], found float16 \[6, 8\]"
    ):
        ts.softmax(lib.upload(numbers().astype("f2")))
    with pytest.raises(
        ValueError, match=r"expected float32 \[_, _\], found float32 \[8\]"
    ):
        ts.softmax(lib.upload(numbers()[0]))
    with pytest.raises(
        ValueError, match="expected CUDA device memory, found host memory"
    ):
        ts.add_to(ts.softmax(lib.upload(numbers())), numbers())
