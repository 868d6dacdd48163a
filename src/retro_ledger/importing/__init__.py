"""Bring in the friction logs that other tools keep."""
