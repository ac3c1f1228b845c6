"""Prints a seeded file of benchmark cases whose shapes nobody tuned for."""

import argparse
import json
import math
import random
from collections.abc import Callable
from typing import Any

Case = dict[str, Any]
SIZES = {"u8": 1, "f16": 2, "bf16": 2, "f32": 4, "f64": 8}
FLOATS = ["f16", "bf16", "f32", "f64"]
ROW_OPS = ["softmax", "layer_norm", "var", "softmax", "rms_norm"]
LONGEST_ROW = 300_000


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

    def row_case(self, number: int, place: float) -> Case:
        """`place` goes from 0 for the shortest row to 1 for the longest, on a log scale."""
        op, dtype = ROW_OPS[number % len(ROW_OPS)], self.random.choice(FLOATS)
        case: Case = {"name": "", "dtype": dtype, "op": op}
        elements = self.least // SIZES[dtype]
        longest = min(LONGEST_ROW, elements // 4)
        length = round(2 * (longest / 2) ** place)
        if 0 < place < 1:
            # Half of the rows are odd, and a quarter are round.
            odd, whole = length | 1, length // 8 * 8 or length
            length = min(longest, self.random.choice([odd, odd, whole, length]))
        # Few rows get few axes, since rounding each extent up would multiply the size.
        most = min(4, max(2, 1 + int(math.log(elements / length, 32))))
        rank = self.random.randint(2, most)
        axis = rank - 1
        if op in ("softmax", "var"):
            axis = case["axis"] = self.random.randrange(rank)
        case["shape"] = self.shape(case, rank, {axis: length})
        case["name"] = f"{number} {op} {dtype}, {length} on axis {axis}/{rank}"
        return case

    def row_cases(self, count: int) -> list[Case]:
        """The lengths of the rows cover their range evenly, with both of its ends."""
        places = [
            (at + self.random.uniform(-0.5, 0.5) * (0 < at < count - 1))
            / max(1, count - 1)
            for at in range(count)
        ]
        self.random.shuffle(places)
        return [self.row_case(number, place) for number, place in enumerate(places)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--rows",
        action="store_true",
        help="softmax, norms and variance, in place of layout changes",
    )
    parser.add_argument("--count", type=int, help="216, or 60 with --rows")
    parser.add_argument(
        "--kib", type=int, default=256 << 10, help="the least size of a case"
    )
    arguments = parser.parse_args()
    if arguments.kib < 1:
        parser.error("--kib must be positive")
    generator = Generator(arguments.seed, arguments.kib << 10)
    make, count = (
        (generator.row_cases, 60) if arguments.rows else (generator.cases, 216)
    )
    for case in make(count if arguments.count is None else arguments.count):
        print(json.dumps(case))


if __name__ == "__main__":
    main()
