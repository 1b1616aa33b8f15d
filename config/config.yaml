# Cosmic shear from one source bin: the analysis of S. Guerrini's tutorial "Implicit Likelihood
# Inference". Every key is described in config/keys.md.
name: lensing                  # results go to results/lensing/
seed: 42
gpu: auto                      # false: ask a cluster for no GPUs

# With no options: 30 galaxies per arcmin² over an eighth of the sky, and 20 multipoles to 2000.
simulator: {name: lensing}

parameters:                    # in the order of theta's columns
  Omega_c: {uniform: [0, 1], label: '\Omega_c'}
  sigma8: {uniform: [0, 1.5], label: '\sigma_8'}

derived:
  S8: {expression: sigma8 * sqrt((Omega_c + 0.0486) / 0.3), label: S_8}
  Omega_m: {expression: Omega_c + 0.0486, label: '\Omega_m'}

simulations: {count: 50000, design: latin-hypercube, shard_size: 10000}

observations:
  fiducial: {truth: {Omega_c: 0.2589, sigma8: 0.8159}}   # a mock; real data go in as {file: cl.txt}

methods: [npe, nle, nre, npe-is, exact]
