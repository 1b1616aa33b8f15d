name: gain
simulator: {function: sim.py:simulate, log_likelihood: sim.py:log_likelihood, form: batched}
parameters:
  a: {uniform: [0, 2]}
derived: {b: 2 * a}
simulations: {count: [3000]}
observations:
  data: {file: obs.txt}
methods: [abc, exact]
draws: 1000
diagnostics: {folds: 1, replicas: 0}
plots: {parameters: [a]}
