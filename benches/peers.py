"""Runs a case file through PyTorch, torch.compile, CuPy and JAX on the first GPU, or through NumPy.

Each time is the median of five runs of queued calls by the wall clock, after a warm-up. So it
includes the peer's dispatch and its output's allocation. Both compilers see static shapes.
Only the chosen peers need be installed, and on the GPU PyTorch, which makes the inputs.
"""

import argparse
import json
import math
import os
import statistics
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

# JAX would otherwise take most of the GPU's memory for itself.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

Case = dict[str, Any]
Work = Callable[[], Any]
# From the input, and any weight and bias or indices, to the result.
Compute = Callable[..., Any]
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
LAYOUT_OPS = ("copy", "cast", "normalise", "sum", "max")
# The operations on standard normal floats, and how many vectors each takes after its input.
FORMULAS = {"softmax": 0, "layer_norm": 2, "rms_norm": 1, "gelu": 0, "var": 0}
ALGORITHMS = (
    "cumsum",
    "sort",
    "argsort",
    "top_k",
    "take",
    "scatter_add",
    "compress",
    "pad",
)
NORMAL = (*FORMULAS, *ALGORITHMS)
EPSILON = 1e-5
GPU_PEERS = ["torch", "compile", "jax", "cupy"]


def slices(case: Case) -> list[slice]:
    return [slice(*part) for part in case.get("slice", [])]


def order(case: Case) -> list[int]:
    return list(case.get("permute") or range(len(case["shape"])))


def view_shape(case: Case) -> list[int]:
    shape = list(case["shape"])
    for axis, part in enumerate(slices(case)):
        shape[axis] = len(range(shape[axis])[part])
    return [shape[axis] for axis in order(case)]


def input_shapes(case: Case) -> list[list[int]]:
    return [case["shape"], *[view_shape(case)[-1:]] * FORMULAS.get(case["op"], 0)]


def index_limit(case: Case) -> int | None:
    """The number of rows that a case's indices choose from, if it has indices."""
    if case["op"] not in ("take", "scatter_add"):
        return None
    limit: int = view_shape(case)[0] if case["op"] == "take" else case["rows"]
    distinct: int = case.get("distinct", limit)
    return min(limit, distinct)


def torch_algorithm(case: Case, x: Any, *indices: Any) -> Any:
    import torch

    op, axis = case["op"], case.get("axis")
    if op == "cumsum":
        return x.cumsum(axis, dtype=getattr(torch, ACCUMULATORS[case["dtype"]]))
    if op == "sort":
        return x.sort(axis).values
    if op == "argsort":
        return x.argsort(dim=axis, stable=True)
    if op == "top_k":
        return tuple(x.topk(case["k"]))
    if op == "take":
        return x.index_select(0, *indices)
    if op == "scatter_add":
        return x.new_zeros((case["rows"], *x.shape[1:])).index_add_(0, *indices, x)
    if op == "compress":
        return x[x > 0]
    planes = x.reshape(-1, *x.shape[-2:])
    return torch.nn.functional.pad(planes, [case["width"]] * 4, mode="reflect")


def array_algorithm(case: Case, xp: Any, x: Any, *indices: Any) -> Any:
    op, axis, is_jax = case["op"], case.get("axis"), xp.__name__ == "jax.numpy"
    if op == "cumsum":
        return xp.cumsum(x, axis, dtype=ACCUMULATORS[case["dtype"]])
    if op == "sort":
        return xp.sort(x, axis)
    if op == "argsort":
        return xp.argsort(
            x, axis, **({"stable": True} if is_jax else {"kind": "stable"})
        )
    if op == "top_k" and is_jax:
        values, positions = import_module("jax.lax").top_k(x, case["k"])
        return values, positions.astype("int64")
    if op == "top_k":
        chosen = xp.argpartition(x, -case["k"], -1)[..., -case["k"] :]
        values = xp.take_along_axis(x, chosen, -1)
        falling = xp.argsort(values, -1)[..., ::-1]
        return tuple(xp.take_along_axis(it, falling, -1) for it in (values, chosen))
    if op == "take":
        return x.take(*indices, axis=0)
    if op == "scatter_add":
        sums = xp.zeros((case["rows"], *x.shape[1:]), x.dtype)
        if is_jax:
            return sums.at[indices[0]].add(x)
        xp.add.at(sums, *indices, x)
        return sums
    if op == "compress":
        return x[x > 0]
    widths = [(0, 0)] * (x.ndim - 2) + [(case["width"],) * 2] * 2
    return xp.pad(x, widths, "reflect")


def torch_view(case: Case) -> Compute:
    """PyTorch has no negative step, so that becomes a positive one and a flip."""
    ranges = [range(extent)[part] for extent, part in zip(case["shape"], slices(case))]
    flips = [axis for axis, indices in enumerate(ranges) if indices.step < 0]
    rising = [indices[::-1] if indices.step < 0 else indices for indices in ranges]
    parts = tuple(
        slice(indices[0], indices[-1] + 1, indices.step) for indices in rising
    )
    axes = order(case)
    return lambda x: (x[parts].flip(flips) if flips else x[parts]).permute(axes)


def with_torch(case: Case) -> Compute:
    """PyTorch's own function for each formula, which computes half floats in `float32`."""
    import torch
    from torch.nn import functional

    view, op, axis = torch_view(case), case["op"], case.get("axis")
    to = getattr(torch, DTYPES[case.get("to") or case["dtype"]])
    accumulator = getattr(torch, ACCUMULATORS[case["dtype"]])
    flipped = any((part.step or 1) < 0 for part in slices(case))

    def compute(x: Any, *vectors: Any) -> Any:
        x = view(x)
        if op in ALGORITHMS:
            return torch_algorithm(case, x, *vectors)
        if op == "sum":
            return x.sum(axis, dtype=accumulator).contiguous()
        if op == "max":
            return x.amax(() if axis is None else axis).contiguous()
        if op == "var":
            return x.var(axis, correction=0).to(accumulator).contiguous()
        if op == "softmax":
            return x.softmax(axis).contiguous()
        if op == "layer_norm":
            return functional.layer_norm(
                x, x.shape[-1:], *vectors, eps=EPSILON
            ).contiguous()
        if op == "rms_norm":
            return functional.rms_norm(
                x, x.shape[-1:], *vectors, eps=EPSILON
            ).contiguous()
        if op == "gelu":
            return functional.gelu(x).contiguous()
        if op == "normalise":
            x = (x.float() - 114) * 0.017
        if flipped and x.dtype == to:
            return x.contiguous()
        return x.to(to, memory_format=torch.contiguous_format, copy=True)

    return compute


def with_arrays(case: Case, arrays: str, special: str, convert: Compute) -> Compute:
    """For NumPy and the libraries that follow it, named by their modules of arrays and of `erf`.

    `convert(x, dtype, copy)` gives a row-major array, and with `copy` never `x` itself.
    """
    parts, op, axis, axes = (
        tuple(slices(case)),
        case["op"],
        case.get("axis"),
        order(case),
    )
    to, accumulator = (
        DTYPES[case.get("to") or case["dtype"]],
        ACCUMULATORS[case["dtype"]],
    )
    xp = import_module(arrays)
    erf: Any = import_module(special).erf if op == "gelu" else None

    def formula(x: Any, *vectors: Any) -> Any:
        if op == "softmax":
            powers = xp.exp(x - x.max(axis, keepdims=True))
            return powers / powers.sum(axis, keepdims=True)
        if op == "gelu":
            return 0.5 * x * (1 + erf(x * math.sqrt(0.5)))
        if op == "layer_norm":
            x = x - x.mean(-1, keepdims=True)
        x = x * (1 / xp.sqrt((x * x).mean(-1, keepdims=True) + EPSILON)) * vectors[0]
        return x + vectors[1] if op == "layer_norm" else x

    def compute(x: Any, *vectors: Any) -> Any:
        x = x[parts].transpose(axes)
        if op in ALGORITHMS:
            return array_algorithm(case, xp, x, *vectors)
        if op == "sum":
            return x.sum(axis, dtype=accumulator)
        if op == "max":
            return x.max(axis)
        if op in FORMULAS:
            wide = [part.astype(accumulator, copy=False) for part in (x, *vectors)]
            return (
                wide[0].var(axis) if op == "var" else convert(formula(*wide), to, False)
            )
        if op == "normalise":
            x = (x.astype("float32") - 114) * 0.017
        return convert(x, to, True)

    return compute


def outputs(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def astype(x: Any, dtype: str, copy: bool) -> Any:
    return x.astype(dtype, "C", copy=copy)


class Host:
    """NumPy, with SciPy's `erf` and the `bfloat16` of ml_dtypes. These calls use one thread."""

    copy_bytes = 64 << 20

    def __init__(self, clock: Callable[[], float]) -> None:
        self.numpy, self.clock = import_module("numpy"), clock
        self.title = f"one host thread; numpy {self.numpy.__version__}"

    def copy(self) -> Work:
        source = self.numpy.random.default_rng(1).integers(
            256, size=self.copy_bytes, dtype="uint8"
        )
        target = self.numpy.empty_like(source)
        return lambda: self.numpy.copyto(target, source)

    def inputs(self, case: Case) -> list[Any]:
        if "bf16" in (case["dtype"], case.get("to")):
            import_module("ml_dtypes")
        random = self.numpy.random.default_rng(1)
        inputs = [
            random.standard_normal(shape, "float32")
            if case["op"] in NORMAL and case["dtype"] != "u8"
            else random.random(shape, "float32") * 255
            for shape in input_shapes(case)
        ]
        inputs = [x.astype(DTYPES[case["dtype"]]) for x in inputs]
        if limit := index_limit(case):
            return [*inputs, random.integers(limit, size=view_shape(case)[0])]
        if distinct := case.get("distinct"):
            return [random.choice(inputs[0].ravel()[:distinct], case["shape"])]
        return inputs

    def work(self, peer: str, case: Case, inputs: list[Any]) -> Work | None:
        compute = with_arrays(case, peer, "scipy.special", astype)
        return lambda: compute(*inputs)

    def seconds(self, work: Work) -> float:
        def run() -> float:
            start = self.clock()
            work()
            return self.clock() - start

        run()
        return statistics.median(run() for _ in range(5))

    def release(self) -> None:
        """NumPy keeps no pool of large blocks."""


class Gpu:
    copy_bytes = 1 << 30
    device = "cuda"

    def __init__(self, peers: list[str]) -> None:
        names = ["torch", *(name for name in ("cupy", "jax") if name in peers)]
        self.modules = {name: import_module(name) for name in names}
        self.torch = self.modules["torch"]
        if "jax" in peers:
            self.modules["jax"].config.update("jax_enable_x64", True)
        versions = (
            f"{name} {module.__version__}" for name, module in self.modules.items()
        )
        self.title = f"{self.torch.cuda.get_device_name()}; {', '.join(versions)}"

    def copy(self) -> Work:
        torch = self.torch
        source = torch.randint(
            256, (self.copy_bytes,), dtype=torch.uint8, device=self.device
        )
        target = torch.empty_like(source)
        return lambda: target.copy_(source)

    def inputs(self, case: Case) -> list[Any]:
        torch, device = self.torch, self.device
        inputs = [
            torch.randn(shape, device=device)
            if case["op"] in NORMAL and case["dtype"] != "u8"
            else torch.rand(shape, device=device) * 255
            for shape in input_shapes(case)
        ]
        inputs = [x.to(getattr(torch, DTYPES[case["dtype"]])) for x in inputs]
        if limit := index_limit(case):
            return [*inputs, torch.randint(limit, view_shape(case)[:1], device=device)]
        if distinct := case.get("distinct"):
            return [
                inputs[0].take(torch.randint(distinct, case["shape"], device=device))
            ]
        return inputs

    def work(self, peer: str, case: Case, inputs: list[Any]) -> Work | None:
        """None if the peer lacks the case's type, or cannot compile a result of unknown length."""
        if case["op"] == "compress" and peer in ("compile", "jax"):
            return None
        if peer == "torch":
            compute = with_torch(case)
        elif peer == "compile":
            self.torch.compiler.reset()
            compute = self.torch.compile(with_torch(case), dynamic=False)
        elif peer == "jax":
            jax = self.modules[peer]

            def convert(x: Any, dtype: str, copy: bool) -> Any:
                return (
                    jax.numpy.array(x, dtype=dtype, copy=True)
                    if copy
                    else x.astype(dtype)
                )

            compute = jax.jit(
                with_arrays(case, "jax.numpy", "jax.scipy.special", convert)
            )
            inputs = [jax.dlpack.from_dlpack(x) for x in inputs]
        elif "bf16" in (case["dtype"], case.get("to")):
            return None
        else:
            compute = with_arrays(case, peer, "cupyx.scipy.special", astype)
            inputs = [self.modules[peer].from_dlpack(x) for x in inputs]
        return lambda: compute(*inputs)

    def seconds(self, work: Work) -> float:
        def run(calls: int) -> float:
            self.torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(calls):
                result = work()
            for output in outputs(result):
                if hasattr(output, "block_until_ready"):
                    output.block_until_ready()
            self.torch.cuda.synchronize()
            return (time.perf_counter() - start) / calls

        run(2)
        calls = 30 if run(1) < 0.005 else 2
        return statistics.median(run(calls) for _ in range(5))

    def release(self) -> None:
        if "cupy" in self.modules:
            self.modules["cupy"].get_default_memory_pool().free_all_blocks()
        self.torch.cuda.empty_cache()


def measure(
    machine: Host | Gpu, peers: list[str], case: Case, bandwidth: float
) -> dict[str, Any]:
    x, *vectors = inputs = machine.inputs(case)
    read = math.prod(view_shape(case)) * x.itemsize + sum(
        vector.nbytes for vector in vectors
    )
    row: dict[str, Any] = {"name": case["name"], "shares": {}, "seconds": {}}
    for peer in peers:
        try:
            if work := machine.work(peer, case, inputs):
                moved = read + sum(output.nbytes for output in outputs(work()))
                row["seconds"][peer] = machine.seconds(work)
                row["shares"][peer] = moved / row["seconds"][peer] / bandwidth
        # A peer that runs out of memory or fails to compile should not cost the others' figures.
        except (RuntimeError, MemoryError, TypeError, ValueError) as error:
            print(f"{case['name']:<36} {peer} failed: {error}", file=sys.stderr)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--json", action="store_true", help="print one object a line")
    parser.add_argument(
        "--peers", default=",".join(GPU_PEERS), help="some of %(default)s; or numpy"
    )
    parser.add_argument(
        "--cpu-time", action="store_true", help="time NumPy by the process's CPU time"
    )
    arguments = parser.parse_args()
    peers = arguments.peers.split(",")
    lines = arguments.cases.read_text(encoding="utf-8-sig").splitlines()
    cases = [json.loads(line) for line in lines if line.strip()]

    machine: Host | Gpu
    if peers == ["numpy"]:
        machine = Host(time.process_time if arguments.cpu_time else time.perf_counter)
    elif not set(peers) <= set(GPU_PEERS):
        parser.error(f"--peers takes some of {','.join(GPU_PEERS)}, or numpy alone")
    elif arguments.cpu_time:
        parser.error("--cpu-time needs --peers numpy")
    else:
        machine = Gpu(peers)
    bandwidth = 2 * machine.copy_bytes / machine.seconds(machine.copy())
    print(f"{machine.title}; copy {bandwidth / 1e9:.0f} GB/s", file=sys.stderr)
    for case in cases:
        name, op = case["name"], case["op"]
        if op not in (*LAYOUT_OPS, *NORMAL):
            parser.error(f'there is no op "{op}"')
        row = measure(machine, peers, case, bandwidth)
        machine.release()
        shares = "  ".join(
            f"{peer} {share:.3f} ({row['seconds'][peer] * 1e3:.3g} ms)"
            for peer, share in row["shares"].items()
        )
        print(json.dumps(row) if arguments.json else f"{name:<36} {shares}", flush=True)


if __name__ == "__main__":
    main()
