# For `kfarm coordinator --config FILE`. The values shown are the defaults, and the command line wins over them.
# Paths are relative to this file.

# dir: /var/lib/kfarm             # the database, the keys and the token; on a local disk, since SQLite's log needs one

listen: tcp://127.0.0.1:7420      # for agents; tcp://0.0.0.0:7420 takes them from any host. Always encrypted.
# address: tcp://farm.example:7420  # what join files tell agents to dial; the default is where it listens
http: 127.0.0.1:7421              # for commands and /metrics

# Without TLS the token crosses the network in the clear, so set this before serving HTTP beyond loopback.
# tls: {certificate: farm.crt, key: farm.key}
# reads_need_token: true          # for results and /metrics; the default is false on loopback, and true beyond it
sources_need_token: true          # false: whoever may read results may read sources and their code too
host_names: []                    # on loopback: the names of reverse proxies that pass their own on as Host

lease_seconds: 30                 # an agent that is silent for so long loses its jobs
wait_seconds: 3600                # a job that no connected agent could run then ends as not-run; `run --wait` overrides it
files_limit_gb: 20                # uploaded files that no unfinished run needs are kept up to this size

# Start agents through Slurm while work waits. The nodes must see DIR/slurm (it may be a link) and the program, and reach `address`.
# slurm:
#   max_agents: 8                 # allocations at once, pending ones included; required
#   max_pending: 1
#   sbatch_args: [--partition=gpu, --gres=gpu:1, --cpus-per-task=16, --time=4:00:00]
#   agent_args: [--config, /shared/kfarm/agent.yaml]
#   program: /shared/kfarm/bin/kfarm  # the default is this program's own path
#   idle_seconds: 300             # an agent with nothing to do then gives its node back
#   poll_seconds: 10              # between calls of squeue
#   # What those agents will offer. None is started for work that needs anything else.
#   gpu_arch: sm_90               # leave it out for nodes that only compile and simulate
#   toolchains: [cuda-13.0]       # leave it out to try for any
#   tags: [cluster]               # the agents get these tags
