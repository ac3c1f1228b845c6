"""GPT-2 in NumPy, with a key-value cache: the reference for `generate`'s logits and speed."""

import argparse
import time

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

Floats = NDArray[np.float32]

HEADS, HEAD_WIDTH = 12, 64


class Gpt2:
    """One text in the making."""

    def __init__(self, path: str, room: int) -> None:
        self.weights: dict[str, Floats] = {
            name.removeprefix("transformer."): values
            for name, values in load_file(path).items()
        }
        blocks = sum(name.endswith("ln_1.weight") for name in self.weights)
        self.caches = np.zeros((blocks, 2, HEADS, room, HEAD_WIDTH), np.float32)
        self.length = 0

    def read(self, tokens: list[int]) -> Floats:
        """Adds tokens to the text, and gives the logits of the next."""
        start, self.length = self.length, self.length + len(tokens)
        x = (
            self.weights["wte.weight"][tokens]
            + self.weights["wpe.weight"][start : self.length]
        )
        for number, cache in enumerate(self.caches):
            block = f"h.{number}"
            qkv = self.linear(self.norm(x, f"{block}.ln_1"), f"{block}.attn.c_attn")
            x = x + self.linear(
                attend(qkv, cache[:, :, : self.length]), f"{block}.attn.c_proj"
            )
            up = self.linear(self.norm(x, f"{block}.ln_2"), f"{block}.mlp.c_fc")
            x = x + self.linear(gelu(up), f"{block}.mlp.c_proj")
        return self.weights["wte.weight"] @ self.norm(x[-1], "ln_f")

    def linear(self, x: Floats, name: str) -> Floats:
        return x @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def norm(self, x: Floats, name: str) -> Floats:
        unit: Floats = (x - x.mean(-1, keepdims=True)) / np.sqrt(
            x.var(-1, keepdims=True) + 1e-5
        )
        return unit * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]


def attend(qkv: Floats, cache: Floats) -> Floats:
    """Writes the new keys and values to the end of the cache, and attends to all of it."""
    new, length = len(qkv), cache.shape[2]
    heads = qkv.reshape(new, 3, HEADS, HEAD_WIDTH).transpose(1, 2, 0, 3)
    cache[:, :, -new:] = heads[1:]
    scores = heads[0] @ cache[0].transpose(0, 2, 1) / HEAD_WIDTH**0.5
    scores = np.where(np.tri(new, length, length - new, dtype=bool), scores, -np.inf)
    shares = np.exp(scores - scores.max(-1, keepdims=True))
    mixed: Floats = shares / shares.sum(-1, keepdims=True) @ cache[1]
    return mixed.transpose(1, 0, 2).reshape(new, -1)


def gelu(x: Floats) -> Floats:
    result: Floats = (
        0.5 * x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x)))
    )
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", help="a model.safetensors")
    parser.add_argument("prompt", type=int, nargs="+", help="token numbers")
    parser.add_argument(
        "--steps", type=int, default=256, help="greedy steps after the prompt"
    )
    parser.add_argument(
        "--logits", help="a .npy file for those of the prompt and of each step"
    )
    options = parser.parse_args()

    model = Gpt2(options.weights, len(options.prompt) + options.steps)
    logits = [model.read(options.prompt)]
    start = time.process_time()
    for _ in range(options.steps):
        latest = model.read([int(logits[-1].argmax())])
        logits = [*logits, latest] if options.logits else [latest]
    print(
        f"{(time.process_time() - start) / options.steps * 1e3:.2f} ms of CPU time a step"
    )
    if options.logits:
        np.save(options.logits, np.stack(logits))


if __name__ == "__main__":
    main()
