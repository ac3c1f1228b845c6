"""Prints a seeded file of benchmark cases whose shapes nobody tuned for."""

import argparse
import json
import math
import random
from collections.abc import Callable
from typing import Any

Case = dict[str, Any]
SIZES = {"u8": 1, "f16": 2, "bf16": 2, "f32": 4, "f64": 8}


class Generator:
    """Makes cases whose larger side, the viewed input or the output, has at least `least` bytes."""

    def __init__(self, seed: int, least: int) -> None:
        self.random = random.Random(seed)
        self.least = least

    def shape(self, case: Case, rank: int, fixed: dict[int, int]) -> list[int]:
        """Extents that are `fixed` on some axes. A quarter of the shapes have round ones."""
        size = max(SIZES[case["dtype"]], SIZES[case.get("to", "u8")])
        rest = (
            self.least * self.random.uniform(1, 1.25) / size / math.prod(fixed.values())
        )
        grain = self.random.choice([1, 1, 1, 8])
        free = [axis for axis in range(rank) if axis not in fixed]
        self.random.shuffle(free)
        extents = dict(fixed)
        for left, axis in zip(range(len(free), 0, -1), free):
            extent = (
                rest if left == 1 else rest ** (self.random.uniform(0.5, 1.3) / left)
            )
            extents[axis] = max(2, math.ceil(extent / grain) * grain)
            rest /= extents[axis]
        return [extents[axis] for axis in range(rank)]

    def order(
        self, rank: int, wanted: Callable[[list[int]], bool] = lambda _: True
    ) -> list[int]:
        """A permutation that moves some axis."""
        while True:
            order = self.random.sample(range(rank), rank)
            if order != sorted(order) and wanted(order):
                return order

    def short(self) -> int:
        return self.random.randint(2, 16)

    def permute(self, case: Case) -> None:
        rank = self.random.randint(2, 6)
        case.update(shape=self.shape(case, rank, {}), permute=self.order(rank))

    def short_input(self, case: Case) -> None:
        rank = self.random.randint(2, 5)
        case.update(
            shape=self.shape(case, rank, {rank - 1: self.short()}),
            permute=self.order(rank),
        )

    def short_output(self, case: Case) -> None:
        rank = self.random.randint(2, 5)
        order = self.order(rank, lambda order: order[-1] != rank - 1)
        case.update(
            shape=self.shape(case, rank, {order[-1]: self.short()}), permute=order
        )

    def batched(self, case: Case) -> None:
        matrix = {
            axis: self.random.randint(2, self.random.choice([16, 70]))
            for axis in (1, 2)
        }
        case.update(shape=self.shape(case, 3, matrix), permute=[0, 2, 1])

    def crop(self, case: Case) -> None:
        """Takes a few elements off both ends of the long axes."""
        shape = self.shape(case, self.random.randint(2, 4), {})
        case.update(shape=[], slice=[])
        for extent in shape:
            before, after = (
                self.random.randint(0, min(7, extent // 16)) for _ in range(2)
            )
            case["shape"].append(before + extent + after)
            case["slice"].append([before, before + extent, 1])

    def flip(self, case: Case) -> None:
        rank = self.random.randint(2, 4)
        fixed = {rank - 1: self.short()} if self.random.random() < 0.3 else {}
        flipped = self.random.sample(range(rank), self.random.randint(1, 2))
        steps = [[None, None, -1 if axis in flipped else 1] for axis in range(rank)]
        case.update(shape=self.shape(case, rank, fixed), slice=steps)

    def cast(self, case: Case) -> None:
        others = [dtype for dtype in SIZES if dtype != case["dtype"]]
        case.update(
            op=self.random.choice(["cast", "normalise"]), to=self.random.choice(others)
        )
        self.random.choice([self.permute, self.short_input, self.crop, self.flip])(case)

    def reduce(self, case: Case) -> None:
        rank = self.random.randint(2, 6)
        fixed = (
            {self.random.randrange(rank): self.short()}
            if self.random.random() < 0.5
            else {}
        )
        case.update(shape=self.shape(case, rank, fixed))
        self.fold(case)

    def reduce_view(self, case: Case) -> None:
        self.random.choice([self.permute, self.crop, self.flip])(case)
        self.fold(case)

    def fold(self, case: Case) -> None:
        case["op"] = self.random.choice(["sum", "max"])
        if self.random.random() < 0.9:
            case["axis"] = self.random.randrange(len(case["shape"]))

    def cases(self, count: int) -> list[Case]:
        kinds = [
            self.permute,
            self.short_input,
            self.short_output,
            self.batched,
            self.crop,
        ]
        kinds += [self.flip, self.cast, self.reduce, self.reduce_view]
        cases = []
        for number in range(count):
            kind = kinds[number % len(kinds)]
            name = f"{number} {kind.__name__.replace('_', ' ')}"
            case = {
                "name": name,
                "dtype": self.random.choice(list(SIZES)),
                "op": "copy",
            }
            kind(case)
            cases.append(case)
        return cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=216)
    parser.add_argument(
        "--kib", type=int, default=256 << 10, help="the least size of a case"
    )
    arguments = parser.parse_args()
    if arguments.kib < 1:
        parser.error("--kib must be positive")
    for case in Generator(arguments.seed, arguments.kib << 10).cases(arguments.count):
        print(json.dumps(case))


if __name__ == "__main__":
    main()
