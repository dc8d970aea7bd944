"""Worlds know their rules, senses and score, and nothing of brains or searches."""

from evolarium.worlds.arena import Arena
from evolarium.worlds.base import World
from evolarium.worlds.forage import Forage
from evolarium.worlds.maze import Maze
from evolarium.worlds.snake import Snake

WORLDS: dict[str, type[World]] = {"snake": Snake, "maze": Maze, "forage": Forage, "arena": Arena}
