"""What a model leans on, and how it reads."""
