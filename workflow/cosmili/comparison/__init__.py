"""Several results or outside chains, side by side."""
