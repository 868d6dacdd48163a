"""One use case a module: read, decide, write, return a result."""
