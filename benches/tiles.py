"""Times PyTorch on the cases of `gpu --tiles` that have no peer in that program."""

import statistics
from collections.abc import Callable
from functools import partial

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

CALLS = 10


def report(name: str, call: Callable[[], object]) -> None:
    times = []
    for _ in range(10):
        start, end = (
            torch.cuda.Event(enable_timing=True),
            torch.cuda.Event(enable_timing=True),
        )
        start.record()
        for _ in range(CALLS):
            call()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1e3 / CALLS)
    print(f"{name:<44} {statistics.median(times[1:]):>9.1f} us")


def normal(*shape: int) -> torch.Tensor:
    return torch.randn(shape, device="cuda", dtype=torch.half)


def main() -> None:
    for side in (4096, 8192):
        a, b = normal(side, side), normal(side, side) / side**0.5
        report(f"matmul {side}", partial(torch.matmul, a, b))
    x, w, bias = normal(16384, 768), normal(3072, 768) / 768**0.5, normal(3072)
    report(
        "bias and GELU",
        lambda: functional.gelu(functional.linear(x, w, bias), approximate="tanh"),
    )
    for width in (64, 128):
        q, k, v = (normal(4, 2048 // width, 4096, width) for _ in range(3))
        attend = partial(
            functional.scaled_dot_product_attention, q, k, v, is_causal=True
        )
        with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
            report(f"attention {width}", attend)


if __name__ == "__main__":
    main()
