"""The problems that many sessions share, each with what it cost and what cured it."""
