"""What every other package builds on: errors, findings, number formats, files and progress."""
