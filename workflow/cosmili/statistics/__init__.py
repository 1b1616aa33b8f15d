"""Statistics of maps, boxes and catalogues, computed alike from simulations and observations."""
