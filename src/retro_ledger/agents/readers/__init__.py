"""One reader for each agent's transcript or run log. Each gives a `Run`."""
