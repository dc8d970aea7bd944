"""Pictures of a run that need no browser: replays, plots and GIFs."""
