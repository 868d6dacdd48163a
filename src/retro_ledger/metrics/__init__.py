"""What runs cost, and how they went."""
