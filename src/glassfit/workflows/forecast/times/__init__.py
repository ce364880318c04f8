"""A column of times as numbered steps, and later steps as times again."""
