"""The network: an encoder, two pointers that move the pen, and a decoder that writes tokens."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from semdsl.model.compact.pen import CONTEXT, HERE, LARGEST, REACH, SIZE, VOCABULARY, Slot
from semdsl.model.compact.sight import CELL, CLOSE, PASSING

CHANNELS = 32
WIDTH, HEADS, BLOCKS = 160, 4, 2

#: Whether a statement starts in a cell depends on what is drawn this many cells round it.
START_RADIUS = 2
#: Steps along a wire past this many are not told apart: the move's start is out of view.
COUNTED_STEPS = 15

#: Periods in pixels of the waves that make neighbouring numbers alike.
_PERIODS = (2, 3, 4, 6, 9, 14, 22, 36, 60, 110, 260)


class Convolution(nn.Module):
    """A square convolution whose weight is a matrix, which is what Muon takes."""

    def __init__(
        self, inputs: int, outputs: int, side: int = 3, stride: int = 1, pad: bool = True
    ) -> None:
        super().__init__()
        self.shape, self.stride, self.padding = (
            (outputs, side, side, inputs),
            stride,
            side // 2 * pad,
        )
        self.matrix = nn.Linear(side * side * inputs, outputs)

    def forward(self, cells: Tensor) -> Tensor:
        """Channels come last, in and out."""
        weight = self.matrix.weight.view(self.shape).permute(0, 3, 1, 2)
        return functional.conv2d(
            cells.permute(0, 3, 1, 2), weight, self.matrix.bias, self.stride, self.padding
        ).permute(0, 2, 3, 1)


class Numbers(nn.Module):
    """A vector for each token: one of its own, plus waves in the number it stands for."""

    waves: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        tokens = torch.arange(VOCABULARY)[:, None]
        is_size, is_position = tokens >= SIZE, (tokens - HERE).abs() <= REACH
        angles = (tokens - torch.where(is_size, SIZE, HERE)) * math.tau / torch.tensor(_PERIODS)
        waves = torch.cat([angles.sin(), angles.cos()], 1)
        self.register_buffer(
            "waves", torch.cat([waves * is_size, waves * is_position], 1), persistent=False
        )
        self.own = _table(VOCABULARY, width)
        self.shared = _table(self.waves.shape[1], width)

    def forward(self) -> Tensor:
        return self.own.weight + self.waves @ self.shared.weight


def _table(rows: int, width: int) -> nn.Embedding:
    table = nn.Embedding(rows, width)
    nn.init.normal_(table.weight, std=0.02)
    return table


class Encoder(nn.Module):
    """Features for each cell of the image, from about 70 px round it."""

    def __init__(self) -> None:
        super().__init__()
        wide = 2 * CHANNELS
        self.stem = Convolution(CELL * CELL, CHANNELS)
        self.near = Convolution(CHANNELS, CHANNELS)
        self.down = Convolution(CHANNELS, wide, stride=2)
        self.far = nn.ModuleList(Convolution(wide, wide) for _ in range(3))
        self.up = nn.Linear(wide, 4 * CHANNELS)
        self.join = Convolution(CHANNELS, CHANNELS)

    def forward(self, pixels: Tensor) -> Tensor:
        count, height, width = pixels.shape
        rows, columns = height // CELL, width // CELL
        patches = pixels.view(count, rows, CELL, columns, CELL).transpose(2, 3).flatten(3)
        fine = self.stem(patches).relu()
        fine = fine + self.near(fine).relu()
        coarse = self.down(fine).relu()
        for layer in self.far:
            coarse = coarse + layer(coarse).relu()
        quarters = self.up(coarse).unflatten(3, (2, 2, CHANNELS)).transpose(2, 3)
        fine = fine + quarters.reshape(fine.shape)
        features: Tensor = fine + self.join(fine.relu())
        return features


class StartPointer(nn.Module):
    """Whether a statement that is not yet drawn has an end, or a via's centre, in a cell."""

    def __init__(self) -> None:
        super().__init__()
        self.image = nn.Linear(CHANNELS, CHANNELS)
        self.drawn = Convolution(2, CHANNELS, 2 * START_RADIUS + 1, pad=False)
        self.mix = nn.Linear(CHANNELS, CHANNELS // 2)
        self.out = nn.Linear(CHANNELS // 2, 1)
        nn.init.constant_(self.out.bias, -3)  # Few cells hold one.

    def forward(self, features: Tensor, progress: Tensor) -> Tensor:
        """`progress` has `START_RADIUS` more cells on each side."""
        hidden = (self.image(features) + self.drawn(progress)).relu()
        logits: Tensor = self.out(self.mix(hidden).relu())
        return logits[..., 0]


class StopPointer(nn.Module):
    """Whether a move has ended by each step along it."""

    def __init__(self, width: int = 128) -> None:
        super().__init__()
        self.view = nn.Linear(PASSING.size, width)
        self.widths = _table(LARGEST + 1, width)
        self.steps = _table(COUNTED_STEPS + 1, width)
        self.mix = nn.Linear(width, width // 2)
        self.out = nn.Linear(width // 2, 1)

    def forward(self, views: Tensor, widths: Tensor, steps: Tensor) -> Tensor:
        hidden = self.view(views) + self.widths(widths) + self.steps(steps.clamp(max=COUNTED_STEPS))
        logits: Tensor = self.out(self.mix(hidden.relu()).relu())
        return logits[..., 0]


class Block(nn.Module):
    """A transformer block over the tokens of one statement."""

    def __init__(self) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(2))
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.merge = nn.Linear(WIDTH, WIDTH, bias=False)
        self.expand = nn.Linear(WIDTH, 3 * WIDTH)
        self.reduce = nn.Linear(3 * WIDTH, WIDTH, bias=False)

    def forward(
        self, tokens: Tensor, mask: Tensor, cache: tuple[Tensor, Tensor, Tensor] | None = None
    ) -> Tensor:
        """`cache` is earlier keys and values, and each new token's row and place in them."""
        projected = self.qkv(self.norms[0](tokens)).unflatten(2, (3, HEADS, -1))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        if cache:
            store, rows, places = cache
            store[rows, places] = projected[:, 0, 1:]
            keys, values = store[rows, : mask.shape[-1]].permute(2, 0, 3, 1, 4)
        # On a CPU, torch's fused attention trains four times as slowly on rows this short.
        scores = torch.where(mask, queries @ keys.mT, -math.inf) * queries.shape[-1] ** -0.5
        heard = scores.softmax(-1) @ values
        tokens = tokens + self.merge(heard.transpose(1, 2).flatten(2))
        return tokens + self.reduce(self.expand(self.norms[1](tokens)).relu())  # type: ignore[no-any-return]


class Decoder(nn.Module):
    """The next token of a statement, from those before it and the view from the pen."""

    def __init__(self, width: int = 256) -> None:
        super().__init__()
        self.view = nn.Linear(CLOSE.size, width)
        self.cell = nn.Linear(CHANNELS, width, bias=False)
        self.slots = _table(len(Slot) * 4, width)
        self.widths = Numbers(width)
        self.narrow = nn.Linear(width, WIDTH)
        self.slots_again = _table(len(Slot) * 4, WIDTH)
        self.written, self.lengths, self.answers = (Numbers(WIDTH) for _ in range(3))
        self.blocks = nn.ModuleList(Block() for _ in range(BLOCKS))
        self.norm = nn.LayerNorm(WIDTH)

    def tables(self) -> list[Tensor]:
        """The vectors of the tokens, which stay the same while the weights do."""
        return [self.widths()[SIZE:], self.written(), self.lengths()[SIZE:], self.answers()]

    def forward(
        self,
        views: Tensor,
        cells: Tensor,
        states: Tensor,
        mask: Tensor,
        tables: list[Tensor],
        cache: tuple[Tensor, Tensor, Tensor] | None = None,
    ) -> Tensor:
        """Logits for rows of tokens. `states` are those of `Pen.state`."""
        slot, heading, last, width, travelled = states.unbind(-1)
        widths, written, lengths, answers = tables
        role, look_up = slot * 4 + heading, functional.embedding
        seen = self.view(views) + self.cell(cells) + self.slots(role) + look_up(width, widths)
        tokens = self.narrow(seen.relu()) + self.slots_again(role)
        tokens = tokens + look_up(last, written) + look_up(travelled, lengths)
        for index, block in enumerate(self.blocks):
            tokens = block(tokens, mask, cache and (cache[0][index], *cache[1:]))
        return functional.linear(self.norm(tokens), answers)

    def empty_cache(self, count: int) -> Tensor:
        """Room for the keys and values of `count` statements."""
        return self.norm.weight.new_zeros(BLOCKS, count, CONTEXT, 2, HEADS, WIDTH // HEADS)


class Network(nn.Module):
    """All the weights."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.start = StartPointer()
        self.stop = StopPointer()
        self.decoder = Decoder()

    def forward(self, batch: Mapping[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """The logits of starts, stops and tokens from the fields of a `lessons.Batch`."""
        given = {name: self.tensor(value) for name, value in batch.items()}
        features = self.encoder(given["pixels"])
        starts = torch.stack([self.start(features, progress) for progress in given["progress"]])
        stops = self.stop(given["step_views"], *given["step_states"].unbind(1))
        statements = given["statements"][:, None, None]
        together = statements == statements.mT
        cells, tables = cells_under(features, given["places"]), self.decoder.tables()
        tokens = self.decoder(given["views"], cells, given["states"], together.tril(), tables)
        return starts, stops, tokens

    @property
    def device(self) -> torch.device:
        return self.decoder.norm.weight.device

    def tensor(self, array: object) -> Tensor:
        """An array on the network's device. Signed bytes are pixels, and become -1 to 1."""
        tensor = torch.as_tensor(array, device=self.device)
        return tensor.float().mul_(1 / 127) if tensor.dtype == torch.int8 else tensor


def cells_under(features: Tensor, places: Tensor) -> Tensor:
    """The encoder's features at rows that start with image, x and y."""
    _, rows, columns, _ = features.shape
    image, x, y = places[..., 0], places[..., 1] // CELL, places[..., 2] // CELL
    index = (image * rows + y.clamp(0, rows - 1)) * columns + x.clamp(0, columns - 1)
    return functional.embedding(index, features.flatten(0, 2))
