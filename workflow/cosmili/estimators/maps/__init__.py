"""The default for maps: cheap statistics, templates, and a network for what those miss."""
