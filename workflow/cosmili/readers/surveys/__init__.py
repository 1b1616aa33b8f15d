"""Surveys, read from the files that collaborations publish. Nothing here imports JAX."""
