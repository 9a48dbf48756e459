# For `kfarm agent --config FILE`, and for the private agent of `kfarm run --config FILE`.
# The values shown are the defaults, and the command line wins over them. Paths are relative to this file.

# join: join.yaml                 # from `kfarm invite`

on: auto                          # auto: every GPU, and the simulator; gpu, sim: only that; none: only compile
# jobs: 16                        # compiles at once; the default is one for each core
# toolchains: [/usr/local/cuda-13.0, /opt/cuda-12.6, clang]  # the default is the first that `kfarm doctor` lists
# toolchains: {stable: /usr/local/cuda-13.0, trunk: {clang: /opt/llvm/latest/bin/clang, ptxas: stable}}  # or by name
toolchain_folders: []             # a run's config may name any toolchain under these; whoever writes there runs code here
tags: []                          # a run with --tag goes only to agents that have it

# cache: /var/cache/kfarm         # the default is $KFARM_CACHE, else ~/.cache/kfarm; it needs hard links
cache_limit_gb: 10                # what was used longest ago goes first

# Flags to accept beyond the built-in allow-list, by name. Each goes to the front end as it is, or after -Xptxas to
# ptxas. Anybody with the token can then use it, so add none that runs a program or writes a file.
allow_flags: []

worker_memory_gb: 16              # for each compile or simulator worker
sandbox: true                     # Landlock and seccomp; see docs/reference/security.md
allow_partial_sandbox: false      # true: serve although the host's kernel lacks one of them, and use the other
sandbox_read: []                  # more that a compile may read, such as what a wrapper script calls

idle_exit_seconds: 0              # leave after so long with nothing to do; 0 stays
