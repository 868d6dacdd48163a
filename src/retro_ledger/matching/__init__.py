"""Which texts speak of the same thing. Nothing here reads a file or a clock."""
