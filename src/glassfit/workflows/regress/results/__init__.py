"""What is said and saved of a fitted formula."""
