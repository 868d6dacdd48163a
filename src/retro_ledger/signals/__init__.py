"""Friction that can be seen without a model. Each signal is a function from a `Trace` to `Hit`s."""
