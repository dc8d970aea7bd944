"""A helper of bids.py."""


def to_cents(amount):
    return int(amount * 100) / 100
