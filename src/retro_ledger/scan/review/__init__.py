"""Asking a model of the user's about what no rule can see."""
