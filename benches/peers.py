"""Runs a case file through PyTorch, torch.compile, CuPy and JAX, on the first GPU.

Each time is the median of five runs of queued calls by the wall clock, after a warm-up. So it
includes the peer's dispatch and its cached output allocation. Both compilers see static shapes.
"""

import argparse
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

# JAX would otherwise take most of the GPU's memory for itself.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import cupy
import jax
import torch

Case = dict[str, Any]
Work = Callable[[], Any]
DTYPES = {
    "u8": "uint8",
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
}
ACCUMULATORS = {
    "u8": "int64",
    "f16": "float32",
    "bf16": "float32",
    "f32": "float32",
    "f64": "float64",
}
COPY_BYTES = 1 << 30


def seconds(work: Work) -> float:
    def run(calls: int) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            result = work()
        jax.block_until_ready(result)
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / calls

    run(2)
    calls = 30 if run(1) < 0.005 else 2
    return statistics.median(run(calls) for _ in range(5))


def slices(case: Case) -> list[slice]:
    return [slice(*part) for part in case.get("slice", [])]


def torch_view(case: Case) -> Callable[[Any], Any]:
    """PyTorch has no negative step, so that becomes a positive one and a flip."""
    ranges = [range(extent)[part] for extent, part in zip(case["shape"], slices(case))]
    flips = [axis for axis, indices in enumerate(ranges) if indices.step < 0]
    rising = [indices[::-1] if indices.step < 0 else indices for indices in ranges]
    parts = tuple(
        slice(indices[0], indices[-1] + 1, indices.step) for indices in rising
    )
    order = case.get("permute", list(range(len(case["shape"]))))
    return lambda x: (x[parts].flip(flips) if flips else x[parts]).permute(order)


def with_torch(case: Case) -> Callable[[Any], Any]:
    view, op, axis = torch_view(case), case["op"], case.get("axis")
    to = getattr(torch, DTYPES[case.get("to") or case["dtype"]])
    accumulator = getattr(torch, ACCUMULATORS[case["dtype"]])
    flipped = any((part.step or 1) < 0 for part in slices(case))

    def compute(x: Any) -> Any:
        x = view(x)
        if op == "sum":
            return x.sum(axis, dtype=accumulator).contiguous()
        if op == "max":
            return x.amax(() if axis is None else axis).contiguous()
        if op == "normalise":
            x = (x.float() - 114) * 0.017
        if flipped and x.dtype == to:
            return x.contiguous()
        return x.to(to, memory_format=torch.contiguous_format, copy=True)

    return compute


def with_arrays(case: Case, pack: Callable[[Any, str], Any]) -> Callable[[Any], Any]:
    """For CuPy and JAX, which follow NumPy. `pack` makes a row-major copy of a given type."""
    parts, op, axis = tuple(slices(case)), case["op"], case.get("axis")
    order = case.get("permute", list(range(len(case["shape"]))))

    def compute(x: Any) -> Any:
        x = x[parts].transpose(order)
        if op == "sum":
            return x.sum(axis, dtype=ACCUMULATORS[case["dtype"]])
        if op == "max":
            return x.max(axis)
        if op == "normalise":
            x = (x.astype("float32") - 114) * 0.017
        return pack(x, DTYPES[case.get("to") or case["dtype"]])

    return compute


def peers(case: Case, x: Any) -> dict[str, Work]:
    torch.compiler.reset()
    eager = with_torch(case)
    compiled = torch.compile(eager, dynamic=False)
    jitted = jax.jit(
        with_arrays(case, lambda x, to: jax.numpy.array(x, dtype=to, copy=True))
    )
    on_jax = jax.dlpack.from_dlpack(x)
    works: dict[str, Work] = {
        "torch": lambda: eager(x),
        "compile": lambda: compiled(x),
        "jax": lambda: jitted(on_jax),
    }
    if "bf16" not in (case["dtype"], case.get("to")):
        on_cupy, compute = (
            cupy.from_dlpack(x),
            with_arrays(case, lambda x, to: x.astype(to, "C")),
        )
        works["cupy"] = lambda: compute(on_cupy)
    return works


def measure(case: Case, bandwidth: float) -> dict[str, Any]:
    x = (torch.rand(case["shape"], device="cuda") * 255).to(
        getattr(torch, DTYPES[case["dtype"]])
    )
    works = peers(case, x)
    moved = torch_view(case)(x).nbytes + works["torch"]().nbytes
    shares = {name: moved / seconds(work) / bandwidth for name, work in works.items()}
    cupy.get_default_memory_pool().free_all_blocks()
    torch.cuda.empty_cache()
    return {"name": case["name"], "shares": shares}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--json", action="store_true", help="print one object a line")
    arguments = parser.parse_args()
    lines = arguments.cases.read_text(encoding="utf-8-sig").splitlines()
    cases = [json.loads(line) for line in lines if line.strip()]
    jax.config.update("jax_enable_x64", True)

    source = torch.randint(256, (COPY_BYTES,), dtype=torch.uint8, device="cuda")
    target = torch.empty_like(source)
    bandwidth = 2 * COPY_BYTES / seconds(lambda: target.copy_(source))
    versions = ", ".join(
        f"{peer.__name__} {peer.__version__}" for peer in (torch, cupy, jax)
    )
    print(
        f"{torch.cuda.get_device_name()}, copy {bandwidth / 1e9:.0f} GB/s; {versions}",
        file=sys.stderr,
    )
    for case in cases:
        row = measure(case, bandwidth)
        shares = "  ".join(
            f"{name} {share:.3f}" for name, share in row["shares"].items()
        )
        print(
            json.dumps(row) if arguments.json else f"{row['name']:<36} {shares}",
            flush=True,
        )


if __name__ == "__main__":
    main()
