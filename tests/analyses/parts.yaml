name: parts
simulator: {function: parts.py:simulate}
parameters: {mu: {normal: [0, 1]}, rate: {uniform: [-1, 1]}}
simulations: {count: 4000, shard_size: 2000}
observations: {mine: {file: mine.npz}}
unstored: [halos]
statistics:
  count: {function: counting.py:count, of: halos}
  seen: {name: select, of: far, gaps: 'mine.npz:far'}
variants:
  near: {method: npe, data: [near], architecture: gaussian, guide: false, max_epochs: 30}
npe: {architecture: gaussian, guide: false, max_epochs: 30}
methods: [npe, near]
draws: 4000
diagnostics: {replicas: 200}
