"""From text to values, cell by cell: the ways in which people write each kind of thing."""
