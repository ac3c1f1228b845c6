"""Times `decode.rs`'s greedy step in PyTorch, as a captured graph, and prints the same columns."""

import time

import torch
from torch import Tensor
from torch.nn import functional as F

BLOCKS, WIDTH, HEADS, VOCABULARY = 6, 768, 12, 50257
PROMPT, ROOM, STEPS = 128, 256, 100


def noise(*shape: int) -> Tensor:
    return (torch.randn(*shape, device="cuda") * 0.02).half()


class Linear:
    def __init__(self, inputs: int, outputs: int) -> None:
        self.weight, self.bias = noise(inputs, outputs), noise(outputs)

    def __call__(self, x: Tensor) -> Tensor:
        return torch.addmm(self.bias, x, self.weight)


class Norm:
    def __init__(self) -> None:
        self.weight, self.bias = 1 + noise(WIDTH), noise(WIDTH)

    def __call__(self, x: Tensor) -> Tensor:
        return F.layer_norm(x, (WIDTH,), self.weight, self.bias)


class Block:
    def __init__(self, batch: int) -> None:
        self.ln_1, self.ln_2 = Norm(), Norm()
        self.qkv, self.out = Linear(WIDTH, 3 * WIDTH), Linear(WIDTH, WIDTH)
        self.up, self.down = Linear(WIDTH, 4 * WIDTH), Linear(4 * WIDTH, WIDTH)
        # Noise stands for the prompt's keys and values.
        self.keys, self.values = (
            noise(batch, HEADS, ROOM, WIDTH // HEADS) for _ in range(2)
        )

    def __call__(self, x: Tensor, position: Tensor, mask: Tensor) -> Tensor:
        query, key, value = (
            self.qkv(self.ln_1(x)).view(len(x), 3, HEADS, 1, -1).unbind(1)
        )
        self.keys.index_copy_(2, position, key)
        self.values.index_copy_(2, position, value)
        mixed = F.scaled_dot_product_attention(
            query, self.keys, self.values, attn_mask=mask
        )
        x = x + self.out(mixed.reshape(len(x), WIDTH))
        return x + self.down(F.gelu(self.up(self.ln_2(x)), approximate="tanh"))


class Decoder:
    def __init__(self, batch: int) -> None:
        self.wte, self.wpe, self.ln_f = (
            noise(VOCABULARY, WIDTH),
            noise(1024, WIDTH),
            Norm(),
        )
        self.blocks = [Block(batch) for _ in range(BLOCKS)]
        self.tokens = torch.arange(batch, device="cuda")
        self.position = torch.tensor([PROMPT], device="cuda")
        self.places = torch.arange(ROOM, device="cuda").view(1, 1, 1, ROOM)

    def step(self) -> None:
        x = F.embedding(self.tokens, self.wte) + F.embedding(self.position, self.wpe)
        mask = torch.where(self.places > self.position, -torch.inf, 0.0).half()
        for block in self.blocks:
            x = block(x, self.position, mask)
        torch.argmax(F.linear(self.ln_f(x), self.wte), -1, out=self.tokens)
        self.position += 1


def measure(batch: int, group: int) -> list[float]:
    """The µs of a step, from each group of so many steps and one wait."""
    decoder, graph = Decoder(batch), torch.cuda.CUDAGraph()
    decoder.step()
    with torch.cuda.graph(graph):
        decoder.step()
    graph.replay()
    torch.cuda.synchronize()
    times = []
    for _ in range(STEPS // group):
        start = time.perf_counter()
        for _ in range(group):
            graph.replay()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) * 1e6 / group)
    return sorted(times)


def main() -> None:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    torch.backends.cuda.enable_cudnn_sdp(False)
    for batch in (1, 8):
        alone, queued = measure(batch, 1), measure(batch, STEPS)[0]
        print(
            f"PyTorch greedy batch {batch} {alone[STEPS // 2]:6.0f} {alone[0]:6.0f} {queued:6.0f}"
        )


if __name__ == "__main__":
    main()
