"""What `scan` and `metrics` print."""
