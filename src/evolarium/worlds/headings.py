"""Headings as unit vectors of float32. x runs east and y south, so a right turn is from east towards south."""

from evolarium.worlds.base import HALF, ONE


def turned(east: float, south: float, cosine: float, sine: float) -> tuple[float, float]:
    """One step of Newton's method keeps rounding from changing the length."""
    scale = ONE + HALF * (ONE - (east * east + south * south))
    return (east * cosine - south * sine) * scale, (south * cosine + east * sine) * scale
