"""The two servers: `glassfit app` for people, and `glassfit serve` for programs."""
