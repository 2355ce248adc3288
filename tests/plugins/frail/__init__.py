"""AlphaZero with faults that a setting or a file turns on, to test the fleet on real processes."""
