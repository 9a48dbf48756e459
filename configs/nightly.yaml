# For `kfarm nightly configs/nightly.yaml`; docs/reference/regressions.md explains a night. Only `suites` is needed.
# The values shown are the defaults, and the command line wins over them. Paths are relative to this file.

suites: [../suites/demo/demo.yaml]  # globs will do
# name: nightly                   # the default is this file's; nights of one name share one standing record
# cases: ['gemm*']

# Each name is followed anew every night, so `latest` may be a link that your build moves. A series follows the name.
# The default is the agent's first toolchain. A plain list of folders will do as well.
# toolchains:
#   stable: /usr/local/cuda-13.0
#   trunk: {clang: llvm/latest/bin/clang, ptxas: stable, flags: [--std=c++17]}
#   beta-ptxas: {toolkit: stable, ptxas: /opt/cuda-beta/bin/ptxas}

# archs: [sm_80, sm_90]           # the default is the GPU's; one that no GPU has is only compiled
on: auto                          # gpu, sim, or none to compile only.
# sizes: gpu
# backend: vendor
# timeout: 60                     # seconds for one launch or compile; the default is 60 for a launch, 600 for a compile

# db: ../kfarm.db
# farm: http://coordinator:7421   # with the token in $KFARM_TOKEN
# tags: [h100]
# priority: -1
# wait_seconds: 600               # for a missing agent; then its results are not-run, and the night is incomplete
# label: main

against: last-good                # or a run to hold on to: its id, label or commit
# merge_base: origin/main         # in place of `against`

thresholds:                       # the least move that counts; `off` turns a rule off
  registers: 8
  spill_bytes: 1
  stack_bytes: 1
  shared_bytes: 1
  occupancy: on                   # any step; or a fraction, such as 0.125
  compile_factor: 2               # a compile must be so many times as long
  compile_seconds: 1              # and so much longer
  time_percent: 2
  false_alarm_rate: 0.01          # of the test on times, for a whole night

explain_seconds: 60               # the time for finding the causes of all regressions together
repairs: 5                        # for so many regressed variants, look for a flag or pass that wins it back
bisect_seconds: 600               # how long to look for the commits behind new regressions; 0 for not at all
check_winners: true               # time what `kfarm tune` last found best against its runners-up

# reports: {junit: out/junit.xml, markdown: out/report.md, lnt: out/lnt.json}  # any format of `kfarm export`

# webhooks:
#   - https://ci.example.org/hooks/kfarm
#   - {url_from: SLACK_WEBHOOK, shape: slack}   # the URL is in this environment variable
# link: http://coordinator:7421/  # the dashboard, for the notices
retry_seconds: 60                 # what a hook has not taken by then waits for the next night, or for --deliver

# agent: {jobs: 8, allow_flags: []}  # without a farm: the keys of agent.yaml
