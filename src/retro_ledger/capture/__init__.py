"""From an observation to a saved retro."""
