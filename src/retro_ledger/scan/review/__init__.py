"""A model of the user's reads a packet and answers, and the sessions decide which of its claims stand."""
