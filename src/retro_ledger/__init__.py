"""A git-native retro ledger for teams that work with coding agents."""
