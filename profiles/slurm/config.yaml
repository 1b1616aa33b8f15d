# snakemake --profile slurm
executor: slurm
jobs: 100

default-resources:
  # Where simulation, training and sampling jobs go. Write cpu-only if there are no GPUs here.
  gpu_partition: gpu
  # Where the other jobs go, if not to the cluster's default partition.
  # slurm_partition: cpu
  # The account to charge, if not your default one.
  # slurm_account: my-project
  mem_mb: 4000
  runtime: 120

# Any resource holds for all jobs, unless gpu_ before its name gives jobs with a GPU another.
# docs/cluster.md lists them. Two sites follow, each in place of the block above.

# A site like Perlmutter, which chooses nodes by constraint and sells a GPU with 32 cores:
# default-resources:
#   slurm_account: m1234
#   constraint: cpu
#   qos: shared
#   gpu_account: m1234_g
#   gpu_constraint: gpu
#   gpu_cpus_per_task: 32
#   gpu_mem_mb: 0             # no memory flag

# A site like Jean Zay, which gives memory by the core and has an account for each kind of node:
# default-resources:
#   slurm_account: abc@cpu
#   qos: qos_cpu-t3
#   cpus_per_task: 2
#   mem_mb: 0
#   gpu_account: abc@a100
#   gpu_constraint: a100
#   gpu_qos: qos_gpu_a100-t3
#   gpu_gres: gpu:1           # in place of --gpus
#   gpu_cpus_per_task: 8
#   use_login_node: false     # plots and verdicts are queued too

# Each retry doubles a job's memory and time.
retries: 2
rerun-incomplete: true
show-failed-logs: true
latency-wait: 60
local-cores: 2

# squeue needs no accounting database. Ask your administrators before polling more often.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10
seconds-between-status-checks: 10
