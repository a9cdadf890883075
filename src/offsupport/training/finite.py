"""Finite function classes, solved exactly by trying every candidate."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from offsupport.training.game import Coupling, Game, Outputs
from offsupport.training.stack import Stack

TIE = 1e-13  # scores this close differ by rounding alone


def members(data: Stack, name: str) -> list[Tensor]:
    """A class's candidates for all runs at once, or none if the class is not given. `data` must list every pair."""
    classes = [sample.classes[name] for sample in data.samples if sample.classes and name in sample.classes]
    return list(data.tensor(classes).flatten(2).unbind(1)) if classes else []


def candidates(data: Stack, game: Game) -> Iterator[tuple[Tensor, Outputs]]:
    """Each weight, with the members of the other classes that share its parameters."""
    players = game.coupling.players if game.coupling else {}
    tied = {name: members(data, name) for name, player in players.items() if player.tied}
    for position, weight in enumerate(members(data, "weight")):
        yield weight, {name: listed[position] for name, listed in tied.items() if listed}


def scores(data: Stack, game: Game) -> Tensor:
    """The (runs, candidates) objective of each weight, once all its opponents have replied."""
    values, columns = members(data, "value"), []
    for weight, outputs in candidates(data, game):
        score = torch.stack([game.lagrangian(data, value, weight) for value in values]).amin(0)
        if game.coupling:
            free = {name: members(data, name) for name, player in game.coupling.players.items() if not player.tied}
            score = score + _played(data, game.coupling, weight, outputs, free)
        columns.append(score)
    return torch.cat(columns, dim=1)


def _played(data: Stack, coupling: Coupling, weight: Tensor, outputs: Outputs, free: dict[str, list[Tensor]]) -> Tensor:
    """Players move in their order. One without a class plays its best table."""
    name = next((name for name, listed in free.items() if listed), None)
    if name is None:
        return coupling.term(data, weight, coupling.complete(data, weight, outputs))
    later = {other: listed for other, listed in free.items() if other != name}
    terms = torch.stack([_played(data, coupling, weight, {**outputs, name: member}, later) for member in free[name]])
    return terms.amax(0) if coupling.players[name].maximises else terms.amin(0)


def choose(data: Stack, scored: Tensor, ties: str) -> Tensor:
    """Each run's best candidate. Among equals it is the first, the last, or one drawn from the run's own stream."""
    order = np.tile(np.arange(scored.shape[1]), (len(data), 1))
    if ties == "random":
        order = np.stack([np.random.default_rng(sample.seed).permutation(order[0]) for sample in data.samples])
    preference = data.tensor(-order if ties == "first" else order)
    return preference.masked_fill(scored < scored.amax(1, keepdim=True) - TIE, -torch.inf).argmax(1)
