"""Approved statements that later sessions read."""
