# What a convergence map tells beyond its power spectra, on a small lognormal mock: see docs/maps.md.
name: lensing-maps

simulator:
  name: lensing_maps
  degrees: 5
  pixels: 64
  bins: [{smail: [2, 0.68, 0.11], split: 2, photo_z: 0.05, density: 27}]

parameters:
  Omega_m: {uniform: [0.15, 0.6]}
  sigma8: {uniform: [0.5, 1.1]}

derived:
  S8: {expression: sigma8 * sqrt(Omega_m / 0.3), label: S_8}

simulations: {count: 10000}

observations:
  mock: {truth: {Omega_m: 0.31, sigma8: 0.81}}

statistics:
  power: {name: power, of: map}

variants:
  power-only: {method: npe, data: [power]}
methods: [npe, power-only]
