"""Where a fix landed, whether it is still there, and whether its problem came back."""
