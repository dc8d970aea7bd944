"""The reflex brain: whiskers wired straight to instincts."""

import math
from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field

from evolarium.brains.base import Brain, Diagram, Policy
from evolarium.brains.circuit import Circuit, Signal, join
from evolarium.core.body import Body, Whiskers
from evolarium.core.settings import SettingError, Share
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.jit.device import Device
from evolarium.jit.primitives import clamp, load, store, width_for, zeros

_SHORTEST = 1 / 12  # of the full reach, which makes 0.5 where that is 6
_FIRST_SHORTEST = 1 / 3  # the same, in a random genome
_FIRST_THRESHOLDS = (0.1, 0.9)
_FAINTEST = 1e-30  # a threshold stays above 0, or a whisker would fire on nothing


class Reflex(Brain):
    """Each whisker has its own length, thresholds and instincts, and its firings are votes.

    A kind fires when it is felt (1 - distance / length) at least as strongly as its threshold, and votes for its
    instincts. A whisker on which nothing fires votes for its instincts for nothing. Opposite votes cancel.
    The genes run whisker by whisker: a threshold for each kind, a bit for each instinct of each kind and of
    nothing, and the length. The steps below are for the GA's creep mutation at a rate of 1.
    """

    threshold_step: Share = Field(0.025, description="The most that a mutation moves a threshold.")
    length_step: Annotated[float, Field(ge=0, le=1e6)] = Field(1.0, description="The most that it changes a length.")
    flip_rate: float = Field(0.02, ge=0, lt=1, description="Its chance of switching each instinct on or off.")
    first_instincts: Share = Field(0.04, description="Each instinct's chance of being on in a random genome.")

    def policy(self, body: Body) -> Policy:
        whiskers = _whiskers_of(body)
        count = whiskers.number
        kinds = len(whiskers.kinds)
        axes = len(body.actions)
        votes_at = count * kinds
        width = width_for(axes)

        def act(wiring: Array, votes: Array, senses: Array, allowed: Array, actions: Array, agent: int) -> bool:
            total = zeros(width)
            for whisker in range(count):
                firing = 0
                for kind in range(kinds):
                    firing |= (senses[whisker * kinds + kind] >= wiring[whisker * kinds + kind]) << kind
                total = total + load(wiring, votes_at + ((whisker << kinds) + firing) * axes, width)
            store(votes, 0, clamp(total, 1.0))
            for axis in range(axes):
                actions[agent, axis] = votes[axis]
            return False

        return Policy(self._space(whiskers), _wirer(whiskers, axes, width), act, memory=width)

    def diagram(self, body: Body, genome: Array, senses: Array, memory: Array, action: Array) -> Diagram:
        """The rules: what each whisker may feel, and the instincts that it then votes for."""
        whiskers = _whiskers_of(body)
        firing_points, switches = _rules(genome[None], whiskers)
        fires = senses.reshape(whiskers.number, -1) >= firing_points[0]
        firing = np.column_stack([fires, ~fires.any(axis=1)]).ravel().astype(float)
        rules = [
            f"whisker {number + 1}: {kind}"
            for number in range(whiskers.number)
            for kind in (*whiskers.kinds, "nothing")
        ]
        obeyed = np.array([action[instinct.action] * instinct.direction > 0 for instinct in whiskers.instincts], float)
        names = [instinct.name for instinct in whiskers.instincts]
        return Diagram(rules, names, [firing, obeyed], {(0, 1): switches.reshape(len(rules), -1)})

    def circuit(self, body: Body, genome: Array, senses: Signal) -> Circuit:
        whiskers = _whiskers_of(body)
        firing_points, switches = _rules(genome[None], whiskers)
        votes = switches.reshape(whiskers.number, -1, len(whiskers.instincts)) @ _effects(whiskers, len(body.actions))
        fires = senses.at_least(firing_points.ravel())
        numb = fires.affine(-np.eye(whiskers.number).repeat(len(whiskers.kinds), axis=0)).at_least(0)
        return Circuit(join(fires, numb).affine(np.vstack([*votes[:, :-1], votes[:, -1]])).clip(-1, 1))

    def _space(self, whiskers: Whiskers) -> Space:
        kinds = len(whiskers.kinds)
        reach = whiskers.reach
        # For each kind of gene: low, high, first low, first high, first chance, step, whole.
        threshold = (0, 1, *_FIRST_THRESHOLDS, 1, self.threshold_step, False)
        instinct = (0, 1, 1, 1, self.first_instincts, self.flip_rate, True)
        length = (_SHORTEST * reach, reach, _FIRST_SHORTEST * reach, reach, 1, self.length_step, False)
        whisker = [*[threshold] * kinds, *[instinct] * ((kinds + 1) * len(whiskers.instincts)), length]
        low, high, first_low, first_high, chance, step, whole = np.array(whisker * whiskers.number).T
        return Space(len(low), low, high, whole=whole, first=(first_low, first_high), first_chance=chance, step=step)


def _whiskers_of(body: Body) -> Whiskers:
    if body.whiskers is None:
        raise SettingError("name", "cannot be 'reflex' here: it needs whiskers, as in the arena.")
    return body.whiskers


def _rules(genomes: Array, whiskers: Whiskers) -> tuple[Array, Array]:
    """By genome and whisker: the value of each sense at which it fires, and the instincts' switches."""
    kinds = len(whiskers.kinds)
    genes = genomes.reshape(len(genomes), whiskers.number, genomes.shape[1] // whiskers.number)
    thresholds = genes[..., :kinds]
    switches = genes[..., kinds:-1]
    lengths = genes[..., -1:]
    return np.maximum(1 - (1 - thresholds) * lengths / whiskers.reach, _FAINTEST), switches


def _effects(whiskers: Whiskers, axes: int) -> Array:
    """Each instinct's vote, by (instinct, action)."""
    effects = np.zeros((len(whiskers.instincts), axes))
    for row, instinct in enumerate(whiskers.instincts):
        effects[row, instinct.action] = instinct.direction
    return effects


def _wirer(whiskers: Whiskers, axes: int, spare: int) -> Callable[[Array, Device], Array]:
    firings = np.arange(1 << len(whiskers.kinds))[:, None] >> np.arange(len(whiskers.kinds)) & 1
    effects = np.kron(np.column_stack([firings, ~firings.any(axis=1)]).T, _effects(whiskers, axes))

    def wire(genomes: Array, device: Device) -> Array:
        """For each sense, the value at which it fires; then for each whisker and set of firing kinds, its votes."""
        firing_points, switches = _rules(genomes, whiskers)
        parts = (firing_points, switches @ effects, np.zeros((len(genomes), 1, spare)))
        return np.hstack([part.reshape(len(genomes), math.prod(part.shape[1:])) for part in parts], dtype=np.float32)

    return wire
