"""What a person does to put a backlog in order: name, merge, split, close in bulk and prune."""
