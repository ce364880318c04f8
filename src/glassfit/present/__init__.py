"""From finished results to words, pages and other programs' files."""
