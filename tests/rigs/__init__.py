"""Stand-ins for microcontrollers, their probes, and servers, for tests and benchmarks."""
