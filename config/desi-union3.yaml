# Evolving dark energy from DESI DR2's BAO (arXiv:2503.14738) and the Union3 supernovae
# (arXiv:2311.12098): 35 values, 4 parameters. The priors are DESI's: see docs/surveys.md.
name: desi-union3
seed: 42

simulator:
  name: joint
  probes:
    desi:
      name: bao
      measurements: &bao {download: desi/dr2/desi_gaussian_bao_ALL_GCcomb_mean.txt}
      covariance: {download: desi/dr2/desi_gaussian_bao_ALL_GCcomb_cov.txt}
    union3:
      name: supernovae
      moduli: &moduli {download: union3/lcparam_full.txt}
      covariance: {download: union3/mag_covmat.txt}
      nuisances: {M: [0, 1]}   # the offset of the magnitudes is left free

parameters:
  Omega_m: {uniform: [0.01, 0.99], label: '\Omega_m'}
  w0: {uniform: [-3, 1]}
  wa: {uniform: [-3, 2], label: w_a}
  hrd: {uniform: [10, 1000], label: 'h r_\mathrm{d}'}

constraints: [w0 + wa < 0]   # so that matter dominates early on

simulations: {count: 100000}

observations:
  desi-union3: {file: {desi: *bao, union3: *moduli}}

methods: [exact, nle]
