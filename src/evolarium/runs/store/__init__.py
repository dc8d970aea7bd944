"""Where a run is kept: in its folder, or in memory."""
