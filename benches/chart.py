"""Prints a benchmark beside its peers as a table, and draws the same as an SVG file."""

import argparse
import json
import statistics
from html import escape
from pathlib import Path
from typing import Any

# The key in the peers' results, the label, and the colour.
PEERS = [
    ("torch", "PyTorch", "#d55e00"),
    ("compile", "torch.compile", "#e69f00"),
    ("cupy", "CuPy", "#009e73"),
    ("jax", "JAX", "#cc79a7"),
    ("numpy", "NumPy", "#0072b2"),
]
OURS = ("tenspan", "tenspan", "#9ecae9")
MEAN = "geometric mean"
LEFT, TOP, SCALE, ROW = 250, 72, 480, 22

Shares = dict[str, float]


def read(path: Path) -> list[dict[str, Any]]:
    return [
        json.loads(line)
        for line in path.read_text(encoding="utf-8").splitlines()
        if line
    ]


def combine(ours: Path, peers: Path) -> dict[str, Shares]:
    """The shares of each case, and then their mean for each library that ran all cases."""
    others = {row["name"]: row["shares"] for row in read(peers)}
    rows = {
        row["name"]: {OURS[0]: row["share"], **others.get(row["name"], {})}
        for row in read(ours)
    }
    complete = set.intersection(*(set(shares) for shares in rows.values()))
    mean = {
        key: statistics.geometric_mean(row[key] for row in rows.values())
        for key in complete
    }
    return {**rows, MEAN: mean}


def present(rows: dict[str, Shares]) -> list[tuple[str, str, str]]:
    """The peers that ran some case."""
    return [peer for peer in PEERS if any(peer[0] in row for row in rows.values())]


def markdown(lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def times(ours: Path, peers: Path) -> str:
    """Each case's time beside that of its fastest peer."""
    others = {row["name"]: row["seconds"] for row in read(peers)}
    lines = [["case", "tenspan", "fastest peer", "speed-up"], ["---", *["---:"] * 3]]
    for row in read(ours):
        line = [row["name"], f"{row['seconds'] * 1e3:.3g} ms", "", ""]
        if seconds := others.get(row["name"]):
            best = min(seconds.values())
            line[2:] = [f"{best * 1e3:.3g} ms", f"{best / row['seconds']:.1f}"]
        lines.append(line)
    return markdown(lines)


def table(rows: dict[str, Shares]) -> str:
    columns = [OURS, *present(rows)]
    lines = [
        ["case", *(label for _, label, _ in columns)],
        ["---", *["---:"] * len(columns)],
    ]
    for name, shares in rows.items():
        lines.append(
            [
                name,
                *(
                    f"{shares[key]:.2f}" if key in shares else ""
                    for key, _, _ in columns
                ),
            ]
        )
    return markdown(lines)


def text(
    x: float, y: float, words: str, anchor: str = "start", bold: bool = False
) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}"{weight}>{escape(words)}</text>'


def dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.0f}" r="4" fill="{colour}" stroke="white"/>'


def bar(x: float, y: float, length: float) -> str:
    return f'<rect x="{x:.0f}" y="{y - 7:.0f}" width="{length:.1f}" height="14" fill="{OURS[2]}"/>'


def chart(rows: dict[str, Shares], card: str) -> str:
    right = LEFT + SCALE * max(
        1, *(share for row in rows.values() for share in row.values())
    )
    bottom = TOP + ROW * len(rows) - ROW // 2
    box, font = (
        f"0 0 {right + 60:.0f} {bottom + 30}",
        'font-family="sans-serif" font-size="13"',
    )
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{box}" {font}>',
        '<rect width="100%" height="100%" fill="white"/>',
        text(LEFT, 16, f"Share of the copy bandwidth of an {card}", bold=True),
        bar(LEFT, 42, 14),
        text(LEFT + 20, 42, OURS[1]),
    ]
    x = LEFT + 100
    for _, label, colour in present(rows):
        parts += [dot(x, 42, colour), text(x + 10, 42, label)]
        x += 36 + 7 * len(label)
    for tick in (0, 0.25, 0.5, 0.75, 1):
        place = LEFT + SCALE * tick
        parts.append(f'<path d="M{place:.0f} {TOP - 12}V{bottom}" stroke="#ccc"/>')
        parts.append(text(place, bottom + 12, f"{tick:g}", "middle"))
    for number, (name, shares) in enumerate(rows.items()):
        y, share = TOP + ROW * number, shares[OURS[0]]
        parts += [
            text(LEFT - 10, y, name, "end", name == MEAN),
            bar(LEFT, y, SCALE * share),
        ]
        parts += [
            dot(LEFT + SCALE * shares[key], y, fill)
            for key, _, fill in PEERS
            if key in shares
        ]
        parts.append(text(right + 14, y, f"{share:.2f}", bold=name == MEAN))
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "ours", type=Path, help="the output of `gpu` or `host` with --json"
    )
    parser.add_argument(
        "peers", type=Path, help="the output of `peers.py CASES.jsonl --json`"
    )
    parser.add_argument("svg", type=Path, nargs="?", help="the file to write")
    parser.add_argument("--card", help="the GPU's name, for the SVG file")
    parser.add_argument(
        "--times", action="store_true", help="tabulate times in place of shares"
    )
    arguments = parser.parse_args()
    if arguments.svg and not arguments.card:
        parser.error("an SVG file needs --card")
    rows = combine(arguments.ours, arguments.peers)
    if arguments.svg:
        arguments.svg.write_text(chart(rows, arguments.card), encoding="utf-8")
    print(times(arguments.ours, arguments.peers) if arguments.times else table(rows))


if __name__ == "__main__":
    main()
