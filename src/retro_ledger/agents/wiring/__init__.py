"""How each agent is wired in: its hook settings or plugin, its payloads and its form of answer."""
