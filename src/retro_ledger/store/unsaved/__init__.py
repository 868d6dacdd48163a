"""What no retro holds yet: the buffers, and the failures that this machine remembers."""
