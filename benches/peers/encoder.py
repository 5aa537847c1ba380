"""The model of benches/src/encoder.rs, as ordinary eager PyTorch with random weights."""

import math
from typing import Any

import torch
from torch.nn import functional

VOCABULARY, POSITIONS, LAYERS, WIDTH, HEADS, INNER = 30522, 512, 6, 384, 12, 1536


def weight(*shape: int) -> Any:
    return (torch.rand(*shape, device="cuda") * 2 - 1) / math.sqrt(shape[-1])


class Dense:
    def __init__(self, inputs: int, outputs: int) -> None:
        self.weight, self.bias = weight(outputs, inputs), weight(outputs)

    def __call__(self, states: Any) -> Any:
        return functional.linear(states, self.weight, self.bias)


class Norm:
    def __init__(self) -> None:
        self.weight, self.bias = 1 + weight(WIDTH), weight(WIDTH)

    def __call__(self, states: Any) -> Any:
        return functional.layer_norm(states, (WIDTH,), self.weight, self.bias, 1e-12)


class Layer:
    def __init__(self) -> None:
        self.projections = [Dense(WIDTH, WIDTH) for _ in range(3)]
        self.attention_output, self.attention_norm = Dense(WIDTH, WIDTH), Norm()
        self.expansion, self.contraction = Dense(WIDTH, INNER), Dense(INNER, WIDTH)
        self.output_norm = Norm()

    def __call__(self, states: Any, penalty: Any) -> Any:
        sentences, tokens, _ = states.shape
        queries, keys, values = (
            projection(states).view(sentences, tokens, HEADS, -1).transpose(1, 2)
            for projection in self.projections
        )
        scores = queries @ keys.transpose(-1, -2) / math.sqrt(WIDTH // HEADS) + penalty
        mixed = (scores.softmax(-1) @ values).transpose(1, 2).reshape(states.shape)
        states = self.attention_norm(self.attention_output(mixed) + states)
        activated = functional.gelu(self.expansion(states))
        return self.output_norm(self.contraction(activated) + states)


class Encoder:
    """The model with one batch of random tokens. A call is one pass."""

    def __init__(self, sentences: int, tokens: int) -> None:
        self.words = weight(VOCABULARY, WIDTH)
        self.positions = weight(POSITIONS, WIDTH)[:tokens] + weight(WIDTH)
        self.norm = Norm()
        self.layers = [Layer() for _ in range(LAYERS)]
        self.ids = torch.randint(VOCABULARY, (sentences, tokens), device="cuda")
        self.mask = torch.ones(sentences, tokens, 1, device="cuda")
        # The logarithm of the mask is 0 at a token and -infinity at padding.
        self.penalty = self.mask.log().view(sentences, 1, 1, tokens)

    def __call__(self) -> Any:
        states = self.norm(functional.embedding(self.ids, self.words) + self.positions)
        for layer in self.layers:
            states = layer(states, self.penalty)
        mean = (states * self.mask).sum(1) / self.mask.sum(1)
        return functional.normalize(mean, dim=1)
