"""The encoder-decoder of Bahdanau, Cho and Bengio (2015), for both directions of a pair.

The decoder is a conditional GRU (Sennrich et al. 2017): one cell reads the last token, attention
follows, and a second cell reads what was attended to.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import rnn


class EncodedSource(NamedTuple):
    """The encoder's output, as padded arrays of rows by positions."""

    states: Tensor
    keys: Tensor
    padding: Tensor

    def take(self, rows: Tensor) -> "EncodedSource":
        return EncodedSource(self.states[rows], self.keys[rows], self.padding[rows])


class Network(nn.Module):
    """The layers. Embeddings and each encoder direction have `width`, and the decoder twice it."""

    def __init__(self, pieces: int, languages: int, width: int, dropout: float) -> None:
        super().__init__()
        state = 2 * width
        self.embedding, self.languages = nn.Embedding(pieces, width), nn.Embedding(languages, width)
        for table in (self.embedding, self.languages):
            nn.init.normal_(table.weight, std=0.5 * width**-0.5)
        self.dropout = nn.Dropout(dropout)
        self.encoder = nn.GRU(width, width, batch_first=True, bidirectional=True)
        self.first_state = nn.Linear(state, state)
        self.read_token, self.read_context = nn.GRUCell(width, state), nn.GRUCell(state, state)
        self.key, self.query = nn.Linear(state, width), nn.Linear(state, width, bias=False)
        self.energy = nn.Parameter(torch.randn(width) * width**-0.5)
        self.readout, self.norm = nn.Linear(2 * state + width, width), nn.LayerNorm(width)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        # cuDNN takes no gradients of a GRU in eval mode, as `ewc` does. The GRU has no dropout.
        self.encoder.train()
        return self

    def embed(self, tokens: Tensor, language: int) -> Tensor:
        embedded = self.embedding(tokens) + self.languages.weight[language]
        return self.dropout.forward(embedded * self.embedding.embedding_dim**0.5)

    def encode(self, embedded: Tensor, lengths: Tensor) -> tuple[EncodedSource, Tensor]:
        """Return the encoded source and the decoder's first state. `lengths` is on the host."""
        packed = rnn.pack_padded_sequence(embedded, lengths, batch_first=True, enforce_sorted=False)
        states, _ = rnn.pad_packed_sequence(self.encoder(packed)[0], batch_first=True)
        states, counts = self.dropout(states), lengths.to(states.device)[:, None]
        padding = torch.arange(states.shape[1], device=states.device) >= counts
        first = self.first_state(states.sum(1) / counts).tanh()
        return EncodedSource(states, self.key(states), padding), first

    def advance(
        self, embedded: Tensor, state: Tensor, source: EncodedSource
    ) -> tuple[Tensor, Tensor]:
        """Return the next state, and the context that it has read."""
        state = self.read_token(embedded, state)
        energies = (source.keys + self.query(state)[:, None]).tanh() @ self.energy
        attention = energies.masked_fill(source.padding, -torch.inf).softmax(1)
        context = torch.bmm(attention[:, None], source.states)[:, 0]
        return self.read_context(context, state), context

    def hidden(self, embedded: Tensor, state: Tensor, context: Tensor) -> Tensor:
        joined = self.dropout(torch.cat([embedded, state, context], -1))
        return self.norm.forward(self.readout(joined).tanh())

    def logits(self, hidden: Tensor) -> Tensor:
        return functional.linear(hidden, self.embedding.weight)
