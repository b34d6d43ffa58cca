"""The two networks. Both take mel energies, batch x frames x bins; the speaker network takes them levelled."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from egs.encoder.local.settings import Settings
from uoclust.encoders.network import DIMENSIONS, STRIDE
from uoclust.features.mel import BINS, FRAME_RATE

_POOLED = 768
_FLOOR = 10**-4.5  # of the mean energy


class Plane(nn.Module):
    """A normalised 3 x 3 convolution over time and frequency. Its weight is a matrix, as Muon needs."""

    def __init__(self, inputs: int, outputs: int, stride: tuple[int, int] = (1, 1)) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, 9 * inputs) / (27 * inputs) ** 0.5)
        self.norm, self.stride = nn.BatchNorm2d(outputs), stride

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(functional.conv2d(x, self.kernel(), None, self.stride, 1))

    def kernel(self) -> Tensor:
        return self.weight.view(len(self.weight), 3, 3, -1).permute(0, 3, 1, 2)


class Taps(nn.Module):
    """A normalised convolution over time, written as a matrix product so that it runs on 8-bit integers."""

    def __init__(self, inputs: int, outputs: int, dilation: int = 0) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs * (3 if dilation else 1), outputs, bias=False)
        self.norm: nn.BatchNorm1d | nn.Identity = nn.BatchNorm1d(outputs)  # folded away on export
        self.dilation = dilation

    def forward(self, x: Tensor) -> Tensor:
        if step := self.dilation:
            padded = functional.pad(x, (0, 0, step, step))
            x = torch.cat([padded[:, : -2 * step], x, padded[:, 2 * step :]], 2)
        x = self.linear(x)
        return self.norm(x.flatten(0, 1)).view_as(x) if isinstance(self.norm, nn.BatchNorm1d) else x


class Residual(nn.Module):
    def __init__(self, first: Plane | Taps, second: Plane | Taps) -> None:
        super().__init__()
        self.first, self.second = first, second
        assert not isinstance(second.norm, nn.Identity)
        nn.init.constant_(second.norm.weight, 0.3)

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(x + self.second(functional.relu(self.first(x))))


class SpeakerNetwork(nn.Module):
    """Speech frames to an embedding of each stretch."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        channels, width = settings.channels, settings.width
        self.planes = nn.Sequential(
            *(Plane(1, 16, (1, 2)), nn.ReLU(), Plane(16, channels, (STRIDE, 2)), nn.ReLU()),
            *(Residual(Plane(channels, channels), Plane(channels, channels)) for _ in range(settings.plane_blocks)),
            *(Plane(channels, 2 * channels, (1, 2)), nn.ReLU()),
        )
        blocks = [
            Residual(Taps(width, width // 2), Taps(width // 2, width, 1 + n)) for n in range(settings.time_blocks)
        ]
        self.frames = nn.Sequential(Taps(2 * channels * BINS // 8, width), nn.ReLU(), *blocks)
        self.expand = Taps(width, _POOLED)
        self.attention = nn.Linear(width, 1)
        self.pooled_norm = nn.BatchNorm1d(2 * _POOLED)
        self.project = Taps(2 * _POOLED, DIMENSIONS)

    def forward(self, energies: Tensor, stretches: Tensor | None = None) -> Tensor:
        """`stretches` is batch x stretches x pooled frames: each frame's share in each. The default is one of all."""
        x = torch.log(energies + _FLOOR) + 4
        x = self.frames(self.planes(x[..., None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(2))
        if stretches is None:
            stretches = torch.ones(len(x), 1, x.shape[1])
        weights = stretches * (torch.sigmoid(self.attention(x)).transpose(1, 2) + 1e-3)
        weights = weights / (weights.sum(2, keepdim=True) + 1e-9)
        x = functional.relu(self.expand(x))
        mean, square = (weights @ x).float(), (weights @ (x * x)).float()
        pooled = torch.cat([mean, (functional.relu(square - mean * mean) + 1e-2).sqrt()], 2)
        return self.project(self.pooled_norm(pooled.flatten(0, 1)).view_as(pooled)).float()


class Whitened(nn.Module):
    """A trained speaker network, with embeddings centred and partly whitened so that strangers' are near orthogonal.

    It also gives their reliability, the cosine expected with the speaker's own direction: (1 + noise) ** -0.5, where
    the log of the noise is linear in those of the seconds and of the raw embedding's length.
    """

    def __init__(self, network: SpeakerNetwork, centre: Tensor, whitening: Tensor) -> None:
        super().__init__()
        self.network, self.centre, self.whitening, self.noise = network, centre, whitening, torch.zeros(3)

    def whiten(self, raw: Tensor) -> Tensor:
        return (functional.normalize(raw, dim=-1) - self.centre) @ self.whitening

    def reliability(self, raw: Tensor, seconds: Tensor) -> Tensor:
        log_noise = self.noise[0] + self.noise[1] * (seconds + 1e-6).log() + self.noise[2] * raw.norm(dim=-1).log()
        return torch.sigmoid(-log_noise).sqrt()

    def forward(self, energies: Tensor, stretches: Tensor) -> tuple[Tensor, Tensor]:
        raw = self.network(energies, stretches)
        return self.whiten(raw), self.reliability(raw, stretches.sum(2) * (STRIDE / FRAME_RATE))


class Detector(nn.Module):
    """The log odds that each frame is speech, from the 0.6 s on either side of it."""

    WIDTH, DILATIONS = 80, (1, 2, 4, 8, 16)

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Sequential(Taps(BINS + 1, 2 * self.WIDTH, 1), nn.ReLU(), Taps(2 * self.WIDTH, self.WIDTH))
        self.blocks = nn.ModuleList(Taps(self.WIDTH, self.WIDTH, dilation) for dilation in self.DILATIONS)
        self.last = nn.Linear(self.WIDTH, 1)

    def forward(self, energies: Tensor) -> Tensor:
        level = energies.mean(2, keepdim=True) + 1
        shape = torch.log(energies / level + _FLOOR)
        x = self.first(torch.cat([shape / 2 + 2, torch.log(level) / 2 - 7], 2))
        for block in self.blocks:
            x = x + functional.relu(block(x))
        return self.last(x)[..., 0].float()
