"""What a failed call ran, and why it failed."""
