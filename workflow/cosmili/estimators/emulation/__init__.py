"""A Gaussian likelihood with a smooth mean, which needs far fewer simulations than a network."""
