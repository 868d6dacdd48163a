"""A session as a row of calls: which failed, why, and how the agent got past each."""
