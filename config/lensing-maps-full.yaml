# The five-bin lognormal map of sbi_lens (Lanzieri et al., arXiv:2407.10877), which is like LSST's
# tenth year on 10° x 10°. The whole map against its power spectra: see docs/maps.md.
name: lensing-maps-full

simulator:
  name: lensing_maps
  degrees: 10
  pixels: 256
  bins: [{smail: [2, 0.68, 0.11], split: 5, photo_z: 0.05, density: 27}]
  lognormal_shifts: {download: sbi-lens/lognormal_shifts_LSSTY10_om_s8_w_bin.npy}
  shift_lookup: sbi_lens   # as that map was made

parameters:
  Omega_c: {normal: [0.2664, 0.2], bounds: [0, null]}
  sigma8: {normal: [0.831, 0.14], bounds: [0, null]}
  w0: {normal: [-1, 0.9], bounds: [-2, -0.3]}
  Omega_b: {normal: [0.0492, 0.006]}
  h: {normal: [0.6727, 0.063]}
  n_s: {normal: [0.9645, 0.08]}

# The maps would fill 52 GB, so only their statistics are stored.
simulations: {count: 40000}

observations:
  sbi-lens:
    file: {download: sbi-lens/m_data__256N_10ms_27gpa_0.26se.npy}
    truth: {Omega_c: 0.2664, sigma8: 0.831, w0: -1, Omega_b: 0.0492, h: 0.6727, n_s: 0.9645}

statistics:
  power: {name: power}

variants:
  power-only: {method: npe, data: [power], members: 3}
npe: {data: [map], members: 3}
methods: [npe, power-only]

plots: {parameters: [Omega_c, sigma8, w0]}
