"""What all files of rows and columns share: their cells, their header and their values."""
