"""Where a fix should go, and how each destination wants it written."""
