"""Writers of the files that tests give to Cairn."""
