"""Speed, memory and accuracy, measured beside peers. docs/performance.md has the results."""
