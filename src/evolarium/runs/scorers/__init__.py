"""Scores a search's generations: by playing episodes, or by calling a fitness function."""
