"""Baryon acoustic oscillations: distances over the sound horizon."""
