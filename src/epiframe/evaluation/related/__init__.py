"""Which rows are so alike, or so near, that one gives away the other's label."""
