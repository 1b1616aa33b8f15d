"""Several simulators as one, with shared parameters and independent noise."""
