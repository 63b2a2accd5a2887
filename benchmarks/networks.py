"""The rivals in PyTorch: epiframe's own network, and a network of two layers."""

import copy
import time
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import nn
from torch.nn.functional import adaptive_max_pool1d, binary_cross_entropy_with_logits, conv1d

from epiframe.core.sequences import Sequences

BATCH = 64


def one_hot(sequences: Sequence[str]) -> torch.Tensor:
    codes = Sequences.of([*sequences]).codes.reshape(len(sequences), -1)
    return torch.from_numpy(np.eye(5, 4, dtype=np.float32)[codes]).transpose(1, 2).contiguous()


class SameNetwork(nn.Module):
    """The layers of `model=cnn` on both strands, with its default sizes."""

    def __init__(self) -> None:
        super().__init__()
        self.filters, self.dropout = nn.Conv1d(4, 64, 15), nn.Dropout1d(0.25)
        self.first, self.second = nn.Linear(4 * 64, 16), nn.Linear(15, 1)

    def forward(self, bases: torch.Tensor) -> torch.Tensor:
        weights, biases = self.filters.weight, self.filters.bias
        scores = conv1d(bases, torch.cat([weights, weights.flip(1, 2)]), biases.repeat(2))
        cells = adaptive_max_pool1d(scores, 9).unflatten(1, (2, -1)).amax(1).relu()
        regions = cells.amax(2), cells.mean(2), cells[..., 3:6].amax(2), cells[..., 4]
        units = self.first(self.dropout(torch.stack(regions, 2)).flatten(1))
        return self.second(units[:, :15].relu())[:, 0] + units[:, 15]


class TwoLayers(nn.Module):
    """After Basset and DeepSTARR, with the maximum of each of five bins."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv1d(4, 96, 15), nn.BatchNorm1d(96), nn.MaxPool1d(4), nn.ReLU()),
            *(nn.Dropout(0.2), nn.Conv1d(96, 64, 5), nn.BatchNorm1d(64), nn.ReLU()),
            *(nn.AdaptiveMaxPool1d(5), nn.Flatten(), nn.Dropout(0.3), nn.Linear(320, 1)),
        )

    def forward(self, bases: torch.Tensor) -> torch.Tensor:
        if self.training:
            turned = torch.rand(len(bases), 1, 1) < 0.5
            shifted = bases.roll(int(torch.randint(-6, 7, ())), 2)
            return self.layers(torch.where(turned, shifted.flip(1, 2), shifted))[:, 0]
        return (self.layers(bases) + self.layers(bases.flip(1, 2)))[:, 0] / 2


def scores(nets: list[nn.Module], bases: torch.Tensor) -> np.ndarray:
    with torch.no_grad():
        return sum(torch.cat([*map(net.eval(), bases.split(256))]) for net in nets).numpy()


def epochs(
    net: nn.Module, bases: torch.Tensor, labels: np.ndarray, count: int, rate: float
) -> Iterator[None]:
    """Fits the network, and pauses after each epoch."""
    truth, steps = torch.tensor(labels, dtype=torch.float32), count * -(-len(labels) // BATCH)
    optimiser = torch.optim.AdamW(net.parameters(), rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.1)
    for _ in range(count):
        net.train()
        for rows in torch.randperm(len(truth)).split(BATCH):
            optimiser.zero_grad()
            binary_cross_entropy_with_logits(net(bases[rows]), truth[rows]).backward()
            optimiser.step()
            schedule.step()
        yield


def same_networks(bases: torch.Tensor, labels: np.ndarray, count: int) -> list[nn.Module]:
    torch.manual_seed(0)
    nets: list[nn.Module] = [SameNetwork() for _ in range(count)]
    for net in nets:
        list(epochs(net, bases, labels, 10, 0.01))
    return nets


def two_layer_networks(bases: torch.Tensor, labels: np.ndarray, seconds: float) -> list[nn.Module]:
    """As many as there is time for, each at its best epoch on a tenth of the rows."""
    torch.manual_seed(0)
    nets, deadline = [], time.monotonic() + seconds
    while time.monotonic() < deadline:
        held, net, best = np.arange(len(labels)) % 10 == len(nets) % 10, TwoLayers(), (0, None)
        for _ in epochs(net, bases[~held], labels[~held], 40, 0.005):
            if (score := roc_auc_score(labels[held], scores([net], bases[held]))) > best[0]:
                best = score, copy.deepcopy(net)
            if nets and time.monotonic() > deadline:
                return nets
        nets.append(best[1])
    return nets
