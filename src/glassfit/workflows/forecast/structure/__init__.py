"""What lies behind a series: its kind of quantity, its closures, its calendar and its regimes."""
