"""Setting a project up, and what happens when an agent's session starts or ends."""
