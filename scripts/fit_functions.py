"""Writes the polynomials of the elementwise functions: `python scripts/fit_functions.py`.

Each is the shortest whose weighted error is below a fraction of the last place. The fit is
Lawson's: least squares, with weights that grow where the error is greatest.
"""

import math
import struct
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal, getcontext, localcontext
from functools import cache
from pathlib import Path

getcontext().prec = 90
ROOT = Path(__file__).resolve().parent.parent
HEADER = "Written by `scripts/fit_functions.py`."
LAST_PLACE = {"f32": Decimal(2) ** -24, "f64": Decimal(2) ** -53}
ONE = Decimal(1)


def series(term: Decimal, ratio: Callable[[int], Decimal]) -> Decimal:
    """The sum in which term `n` is the one before it times `ratio(n)`."""
    total, n = Decimal(0), 0
    while total + term != total:
        total, n = total + term, n + 1
        term *= ratio(n)
    return total


@cache
def pi() -> Decimal:
    with localcontext(prec=450):
        return series(Decimal(2), lambda n: Decimal(n) / (2 * n + 1))


def erfc(x: Decimal) -> Decimal:
    with localcontext(prec=420):
        total = series(x, lambda n: 2 * x * x / (2 * n + 1))
        return 1 - 2 * total * (-x * x).exp() / pi().sqrt()


def normal_tail(a: Decimal) -> Decimal:
    return erfc(a / Decimal(2).sqrt()) / 2


def atan_ratio(x: Decimal) -> Decimal:
    """`atan(t) / t` at `x = t²`, by Euler's series, which converges at 1 too."""
    return series(1 / (1 + x), lambda n: x / (1 + x) * n / (n + ONE / 2))


def rounded(value: Decimal, dtype: str) -> Decimal:
    code = {"f32": "f", "f64": "d"}[dtype]
    return Decimal(struct.unpack(code, struct.pack(code, float(value)))[0])


@dataclass
class Target:
    """A function, the range in which it is fitted, and what an error in it costs at each point."""

    name: str
    doc: str
    value: Callable[[Decimal], Decimal]
    weight: Callable[[Decimal, Decimal], Decimal]
    start: float
    end: dict[str, float]
    # A ratio of polynomials whose denominator has one more term, with the coefficient 1.
    rational: bool = False


def dot(left: Sequence[Decimal], right: Sequence[Decimal]) -> Decimal:
    return sum((a * b for a, b in zip(left, right)), Decimal(0))


def solve(equations: list[list[Decimal]], known: list[Decimal]) -> list[Decimal]:
    """Solves normal equations, given the first unknowns. The last column is the right side."""
    skip = len(known)
    rows = [row[skip:-1] + [row[-1] - dot(row, known)] for row in equations[skip:]]
    for i in range(len(rows)):
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [[a - row[i] * b for a, b in zip(row, pivot)] for row in rows]
        rows[i] = pivot
    return known + [row[-1] for row in rows]


def fit(target: Target, dtype: str) -> tuple[list[Decimal], list[Decimal]]:
    """The coefficients of the numerator and the denominator, lowest first."""
    span, count = target.end[dtype] - target.start, 160
    steps = [math.sin(math.pi * (i + 0.5) / count / 2) ** 2 for i in range(count)]
    xs = [Decimal(target.start + span * step) for step in steps]
    ys = [target.value(x) for x in xs]
    weights = [target.weight(x, y) for x, y in zip(xs, ys)]
    powers = [[x**n for n in range(32)] for x in xs]

    for terms in range(2, 30):
        degree = terms if target.rational else 0
        rows = [
            p[:terms] + [-y * power for power in p[:degree]] + [y * p[degree]]
            for p, y in zip(powers, ys)
        ]
        emphasis, below = [ONE] * count, [ONE] * count

        def errors(found: list[Decimal]) -> list[Decimal]:
            below[:] = [dot(p, found[terms:] + [ONE]) for p in powers]  # noqa: B023
            above = [dot(p, found[:terms]) for p in powers]  # noqa: B023
            return [abs(a / b - y) * w for a, b, y, w in zip(above, below, ys, weights)]  # noqa: B023

        for attempt in range(25):
            scales = [e.sqrt() * w / b for e, w, b in zip(emphasis, weights, below)]
            columns = list(
                zip(*([value * s for value in row] for row, s in zip(rows, scales)))
            )
            equations = [[dot(a, b) for b in columns] for a in columns[:-1]]
            missed = errors(solve(equations, []))
            if attempt >= 4:
                if max(missed) > 10 * LAST_PLACE[dtype]:
                    break
                emphasis = [e * miss for e, miss in zip(emphasis, missed)]

        # The later coefficients make up for the rounding of the earlier ones.
        known: list[Decimal] = []
        while len(known) < len(equations):
            known.append(rounded(solve(equations, known)[len(known)], dtype))
        error = max(errors(known)) / LAST_PLACE[dtype]
        if error < (1.5 if target.rational else 0.5):
            print(
                f"{target.name} in {dtype}: {len(known)} terms, {error:.2f} of the last place"
            )
            return known[:terms], known[terms:] + [ONE]
    raise ArithmeticError(f"no polynomial fits {target.name} in {dtype}")


def listed(coefficients: list[Decimal], dtype: str, suffix: str = "") -> str:
    def shortest(value: Decimal) -> str:
        texts = (f"{float(value):.{digits}e}" for digits in range(17))
        return repr(
            float(next(it for it in texts if rounded(Decimal(it), dtype) == value))
        )

    return ", ".join(shortest(value) + suffix for value in coefficients)


HOST = [
    Target(
        "exp_rest",
        "`(exp(x) - 1 - x) / x²`, for `|x|` up to `ln(2) / 2`.",
        lambda x: (x.exp() - 1 - x) / x**2,
        lambda x, _: abs(x * x / (x.exp() - 1)),
        -0.3467,
        {"f32": 0.3467, "f64": 0.3467},
    ),
    Target(
        "atanh_rest",
        "`2 (atanh(s) - s) / s³` at `x = s²`, for `|s|` up to `3 - √8`.",
        lambda x: series(Decimal(2) / 3, lambda n: x * (2 * n + 1) / (2 * n + 3)),
        lambda x, _: x / 2,
        0,
        {"f32": 0.02944, "f64": 0.02944},
    ),
    Target(
        "sin_rest",
        "`(sin(t) - t) / t³` at `x = t²`, for the angles of a `Quadrant`.",
        lambda x: series(-ONE / 6, lambda n: -x / ((2 * n + 2) * (2 * n + 3))),
        lambda x, _: x,
        0,
        {"f32": 1, "f64": 0.617},
    ),
    Target(
        "cos_rest",
        "`(cos(t) - 1) / t²` at `x = t²`, for the angles of a `Quadrant`.",
        lambda x: series(-ONE / 2, lambda n: -x / ((2 * n + 1) * (2 * n + 2))),
        lambda x, _: 2 * x,
        0,
        {"f32": 1, "f64": 0.617},
    ),
    Target(
        "asin_rest",
        "`(asin(s) - s) / s³` at `x = s²`, for `|s|` up to 1/2.",
        lambda x: series(
            ONE / 6, lambda n: x * (2 * n + 1) ** 2 / ((2 * n + 2) * (2 * n + 3))
        ),
        lambda x, _: 2 * x,
        0,
        {"f32": 0.25, "f64": 0.25},
    ),
    Target(
        "atan_rest",
        "`(atan(t) - t) / t³` at `x = t²`, for `|t|` up to 1.",
        lambda x: (atan_ratio(x) - 1) / x,
        lambda x, _: 2 * x,
        0,
        {"f32": 1, "f64": 1},
    ),
    Target(
        "erf_rest",
        "`erf(a) / a - 1` at `x = a²`, for `|a|` up to 1.",
        lambda x: (1 - erfc(x.sqrt())) / x.sqrt() - 1,
        lambda _, y: 1 / (1 + y),
        0,
        {"f32": 1, "f64": 1},
    ),
    Target(
        "erfc_root",
        "The fourth root of `erfc(1 + x)`, as closely as `erf` needs it, until `erf` rounds to 1.",
        lambda x: erfc(1 + x).sqrt().sqrt(),
        lambda _, y: 4 * y**3,
        0,
        {"f32": 3, "f64": 5},
    ),
    Target(
        "scaled_normal_tail",
        "`Φ(-x) exp(x² / 2)`, until `x Φ(-x)` rounds to 0.",
        lambda x: normal_tail(x) * (x * x / 2).exp(),
        lambda _, y: 1 / y,
        0,
        {"f32": 14.5, "f64": 38.75},
        rational=True,
    ),
]

# What `gelu` in math.cuh leaves to its fit, the rounding of its constant 4 ln 2 included.
DRIFT = 4 * Decimal(2).ln() / rounded(4 * Decimal(2).ln(), "f32")
GPU_F32 = Target(
    "scaled_normal_tail",
    "Phi(-x) exp(x^2 / 2 + 1) / 2, with ln 2 as f32 has it, for x up to 14.5.",
    lambda x: normal_tail(x) * ((x * x / 2 + 1) * DRIFT).exp() / 2,
    lambda _, y: 1 / y,
    0,
    {"f32": 14.5},
    rational=True,
)


def write_rust(
    fits: dict[tuple[str, str], tuple[list[Decimal], list[Decimal]]],
) -> None:
    text = f"//! {HEADER}\n\nuse super::polynomial::polynomial;\n\n"
    text += (
        "/// Approximations of a function of `x`, which is `self`.\npub trait Fits {\n"
    )
    text += (
        "".join(f"/// {it.doc}\nfn {it.name}(self) -> Self;\n" for it in HOST) + "}\n"
    )
    for dtype in LAST_PLACE:
        methods = []
        for target in HOST:
            parts = fits[target.name, dtype][: 1 + target.rational]
            body = " / ".join(
                f"polynomial!(self, [{listed(part, dtype)}])" for part in parts
            )
            methods.append(
                f"#[inline(always)]\nfn {target.name}(self) -> Self {{ {body} }}\n"
            )
        text += f"\nimpl Fits for {dtype} {{\n" + "\n".join(methods) + "}\n"
    path = ROOT / "core/src/element/math/fits.rs"
    path.write_text(text)
    subprocess.run(["rustfmt", "--edition", "2024", path], check=True)


def cpp(doc: str, dtype: str, parts: tuple[list[Decimal], list[Decimal]]) -> str:
    text = f"// The two sides of a ratio that is {doc}\n"
    for side, part in zip(["numerator", "denominator"], parts):
        *rest, last = listed(part, dtype, "f" if dtype == "f32" else "").split(", ")
        text += f"DEVICE {dtype} tail_{side}({dtype} x) {{\n    {dtype} sum = {last};\n"
        text += "".join(
            f"    sum = fma(sum, x, {value});\n" for value in reversed(rest)
        )
        text += "    return sum;\n}\n\n"
    return text


def main() -> None:
    fits = {(it.name, dtype): fit(it, dtype) for it in HOST for dtype in LAST_PLACE}
    write_rust(fits)
    single = cpp(GPU_F32.doc, "f32", fit(GPU_F32, "f32"))
    double = cpp(
        "Phi(-x) exp(x^2 / 2), for x up to 38.75.", "f64", fits[GPU_F32.name, "f64"]
    )
    opening = (
        f'// {HEADER}\n#pragma once\n#include "element.cuh"\n\nnamespace fits {{\n\n'
    )
    text = opening + single + double + "}  // namespace fits\n"
    (ROOT / "cuda/src/ops/kernels/fits.cuh").write_text(text)


if __name__ == "__main__":
    main()
