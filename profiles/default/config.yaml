# Snakemake reads this in every run. Its own scheduler needs a solver that Apple silicon lacks.
scheduler: greedy
