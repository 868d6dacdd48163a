"""What GitHub knows about a piece of work, read through `gh`. Nothing is ever written there."""
