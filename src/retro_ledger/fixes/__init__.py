"""Staging a fix, proving it, and telling whether it holds."""
