"""The builds of other languages' runtimes that tests run, and their stacks."""
