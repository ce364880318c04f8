"""The meanings of cells that tell a time: dates, months, times of day and durations."""
