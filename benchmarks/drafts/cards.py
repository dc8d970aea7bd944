"""Draw poker for one: keep some of five cards, and be paid for the hand."""

import evolarium as evo

DECK = [(rank, suit) for rank in range(13) for suit in range(4)]
PAYS = [([4, 1], 25), ([3, 2], 9), ([3, 1, 1], 3), ([2, 2, 1], 2), ([2, 1, 1, 1], 1)]
STATE = {"hand": (int, (5, 2)), "won": int}
SENSES = [f"{what}{card}" for what in ("rank", "alike") for card in range(5)]
ACTIONS = [f"swap{count}" for count in range(5)]
MAX_STEPS = 50


def shuffled(rng, without):
    deck = [card for card in DECK if card not in without]
    evo.shuffle(rng, deck)
    return deck


def best_first(hand):
    ranks = [rank for rank, _ in hand]
    return sorted(hand, key=lambda card: (ranks.count(card[0]), card[0]), reverse=True)


def payout(hand):
    ranks = sorted(rank for rank, _ in hand)
    counts = [ranks.count(rank) for rank in range(13) if rank in ranks]
    counts.sort(reverse=True)
    for pattern, pay in PAYS:
        if counts == pattern:
            return pay
    flush = len({suit for _, suit in hand}) == 1
    straight = ranks == list(range(ranks[0], ranks[0] + 5))
    return 6 * flush + 4 * straight


def deal(state, rng):
    deck = DECK.copy()
    evo.shuffle(rng, deck)
    state.hand[:] = best_first(deck[:5])


def reset(state, level, rng):
    deal(state, rng)


def sense(state, level, agent, senses):
    ranks = state.hand[:, 0].tolist()
    senses[:] = [rank / 12 for rank in ranks] + [ranks.count(rank) - 1 for rank in ranks]


def step(state, level, actions, rng):
    hand = [(rank, suit) for rank, suit in state.hand]
    deck = shuffled(rng, hand)
    kept = hand[: 5 - actions[0]]
    while len(kept) < 5:
        kept.append(deck.pop())
    state.won += payout(kept)
    deal(state, rng)
    return False


def score(state, level, agent, result):
    result.fitness = state.won
