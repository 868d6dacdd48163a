"""Pure functions over entries and runs. Nothing here reads a file or a clock."""
