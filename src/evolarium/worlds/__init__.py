"""Worlds know their rules, senses and score, and nothing of brains or searches."""

from evolarium.worlds.arena import Arena
from evolarium.worlds.forage import Forage
from evolarium.worlds.maze import Maze
from evolarium.worlds.snake import Snake
from evolarium.worlds.world import World

WORLDS: dict[str, type[World]] = {"snake": Snake, "maze": Maze, "forage": Forage, "arena": Arena}
