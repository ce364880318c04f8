"""`edit` and `fit --like`: fit an earlier model's terms again, under a person's constraints."""
