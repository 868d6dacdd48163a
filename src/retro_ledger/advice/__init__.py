"""What agents are told: hints, lessons, and the guard on both."""
