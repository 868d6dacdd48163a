"""`retro fix`: from past sessions to one small diff."""
