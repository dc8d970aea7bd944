"""Evolve a player for a Gymnasium environment, and then let it play there. It needs the extra `gym`."""

import gymnasium

import evolarium as evo

champion = evo.train("gym:CartPole-v1").champion

env = gymnasium.make("CartPole-v1")
observation, _ = env.reset(seed=1)
total = 0.0
over = False
while not over:
    observation, reward, terminated, truncated, _ = env.step(champion.act(observation))
    total += reward
    over = terminated or truncated
print(f"Return {total:.0f}")
