"""What the error messages of common tools mean, whatever the project."""
