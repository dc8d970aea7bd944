"""What searches, brains and worlds know of each other, and what every layer needs."""
