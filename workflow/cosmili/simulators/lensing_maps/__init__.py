"""Lognormal convergence maps in tomographic bins."""
