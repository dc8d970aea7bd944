"""The fitness functions of the stored runs."""

import evolarium as evo

BEAMS = {"width": evo.Real(1, 50, log=True), "count": evo.Integer(1, 9), "material": evo.Choice(["steel", "oak"])}
STRENGTH = {"steel": 250, "oak": 40}
PRICE = {"steel": 8, "oak": 1}


def valley(x):
    return ((x[1:] - x[:-1] ** 2) ** 2).sum() + (1 - x[0]) ** 2


def tin(size):
    radius, height = size
    return {"metal": 6.28 * radius * (radius + height), "volume": 3.14 * radius**2 * height}


def price(beams):
    return beams["count"] * (20 + beams["width"] ** 2 * PRICE[beams["material"]])


def stress(beams):
    return {"stress": 9e4 / (beams["count"] * beams["width"] ** 3) - STRENGTH[beams["material"]]}
