"""The matter spectrum of CAMB, through an emulator that is fitted to the prior."""
