"""Times tenspan's matrix products beside NumPy's, on one thread.

Usage: python benches/products.py target/release/host
"""

import json
import os
import subprocess
import sys
import time

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

TURNS = 8
RUNS = 6


def operand(rows: int, columns: int, is_transposed: bool) -> np.ndarray:
    values = np.random.default_rng(1).integers(-8, 8, rows * columns).astype(np.float32)
    return values.reshape((rows, columns), order="F" if is_transposed else "C")


def numpy_seconds(m: int, k: int, n: int, transposed: str) -> float:
    a, b = operand(m, k, transposed == "left"), operand(k, n, transposed == "right")
    out, least = np.empty((m, n), np.float32), float("inf")
    for _ in range(RUNS):
        start = time.process_time()
        np.matmul(a, b, out=out)
        least = min(least, time.process_time() - start)
    return least


def main(program: str) -> None:
    times: dict[tuple[int, int, int, str], list[tuple[float, float]]] = {}
    for _ in range(TURNS):
        for line in subprocess.check_output([program, "--products"]).splitlines():
            row = json.loads(line)
            case = (*row["extents"], row["transposed"])
            times.setdefault(case, []).append((row["seconds"], numpy_seconds(*case)))
    for (m, k, n, transposed), pairs in times.items():
        ours, theirs = (min(side) * 1e3 for side in zip(*pairs))
        name = f"{m}x{k}x{n}, {transposed} transposed"
        print(
            f"{name:<36} {ours:7.2f} ms  NumPy {theirs:7.2f} ms  ratio {ours / theirs:.2f}"
        )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
