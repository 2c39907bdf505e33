"""Stand-ins for microcontrollers and their probes, for tests and benchmarks."""
