"""Ways to make Cairn fail on purpose, and the jobs that it is given meanwhile."""
