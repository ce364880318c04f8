"""One file for each command, which parses, calls and shows."""
