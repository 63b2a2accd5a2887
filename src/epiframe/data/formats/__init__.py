"""One module for each format. `data.reader` asks them in turn whether a file is theirs."""
