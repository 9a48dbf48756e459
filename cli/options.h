/* The command line. Each option is listed once, and a command names the ones that it takes. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "common/base/yaml.h"

/* id, long name, what its value is called (NULL for a switch), help.
 * Shells complete a value that is called FILE or DIR, or that lists its choices as a|b. */
/* clang-format off */
#define OPTIONS(X) \
    X(ON, "on", "auto|gpu|sim|none", "where to run; auto takes a GPU if there is one, else the simulator; none only compiles") \
    X(SIZES, "sizes", "gpu|sim", "which of the suite's sizes (default: sim on the simulator, else gpu)") \
    X(ARCH, "arch", "sm_90", "architecture; repeatable (default: the GPU's, else sm_90 or the newest known)") \
    X(TOOLCHAIN, "toolchain", "DIR|NAME", "a toolkit, conda or pip prefix, or clang; a name from --config or of the farm; repeatable") \
    X(BACKEND, "backend", "vendor|embedded", "only NVIDIA's compiler, or only that and kfarm's optimiser (default: both)") \
    X(CHECKS, "checks", "all|memory", "the simulator's checkers (default: all)") \
    X(DEVICE, "device", "h100|h200|FILE", "the GPU whose times the simulator estimates (default: h100, for sm_90)") \
    X(NO_ESTIMATE, "no-estimate", NULL, "leave out the simulator's time estimate, and its counts of bytes and flops") \
    X(COUNTERS, "counters", NULL, "on a GPU, read the hardware's counters through Nsight Compute") \
    X(SM_COUNT, "sm-count", "N", "the card's multiprocessors") \
    X(L2_MB, "l2-mb", "N", "the card's L2 cache, in megabytes") \
    X(CASE, "case", "GLOB", "only these cases; repeatable") \
    X(SET, "set", "NAME=VALUE", "give a param, size, pass or the rival this one value; repeatable") \
    X(JOBS, "jobs", "N", "how many cores to use (default: all)") \
    X(TIMEOUT, "timeout", "SECONDS", "limit for one variant's launch or compile (default: 60 for a launch, 600 for a compile)") \
    X(LABEL, "label", "TEXT", "a name for the run") \
    X(COMMIT, "commit", "SHA", "what the run measures (default: the suite's git checkout)") \
    X(BRANCH, "branch", "NAME", "the branch of that commit (default: the checkout's)") \
    X(DATE, "date", "WHEN", "when it was built, which places it in a trend: 2026-01-31, 31 Jan 2026 14:00... (default: now)") \
    X(SUITE, "suite", "NAME", "the suite to file it under, to keep projects apart (default: build)") \
    X(DB, "db", "FILE", "the database (default: $KFARM_DB, else kfarm.db)") \
    X(KEEP_DAYS, "keep-days", "N", "runs that ended in the last N days stay whole (default: 90)") \
    X(DRY_RUN, "dry-run", NULL, "only say what would be removed") \
    X(FARM, "farm", "URL", "use this coordinator, with the token in $KFARM_TOKEN (default: $KFARM_FARM)") \
    X(TAG, "tag", "TAG", "a tag that an agent has, or that a run needs; repeatable") \
    X(PRIORITY, "priority", "N", "on a farm, a higher number goes first (default: 0)") \
    X(WAIT, "wait", "SECONDS", "on a farm, how long a job waits while no agent could run it") \
    X(DETACH, "detach", NULL, "on a farm, print the run's id and leave it running") \
    X(BUDGET, "budget", "N", "how many variants to try, the baseline among them (default: 100)") \
    X(TIME, "time", "10m", "search or reduce for so long, in s, m or h") \
    X(OBJECTIVE, "objective", "FIGURE", "what to minimise: time_us (the default), registers, spill_bytes...; or a list") \
    X(STRATEGY, "strategy", "model|random|exhaustive", "how trials are chosen (default: model, which learns from the last ones)") \
    X(SEED, "seed", "N", "the same seed makes the same search (default: 0)") \
    X(BATCH, "batch", "N", "trials chosen at a time (default: from the budget; 1 with --replay)") \
    X(NO_PREVIEWS, "no-previews", NULL, "compile no extra variants to choose the trials from") \
    X(NO_WARM_START, "no-warm-start", NULL, "do not begin with what was best on other sizes, devices and toolchains") \
    X(RESUME, "resume", "RUN", "go on with a search that was stopped, under its own options unless others are given") \
    X(EXPORT, "export", "DIR", "write the winner as flags, a header, JSON, PTX and a cubin; for a capture, the plan's file") \
    X(REPLAY, "replay", "FILE", "search a measured table (CSV, or a Kernel Tuner cache) instead of a device") \
    X(FORMAT, "format", "NAME", "of a run: json, csv, junit, t4, markdown, lnt or lnt-kfarm; of changes: table or markdown") \
    X(AGAINST, "against", "RUN", "compare with this run (default: last-good, the last good result of each figure)") \
    X(MERGE_BASE, "merge-base", "REF", "compare with the run that measured the merge base of HEAD and REF") \
    X(DELIVER, "deliver", NULL, "run nothing; only send the notices that webhooks have yet to take") \
    X(NO_BLAME, "no-blame", NULL, "skip the compiles that find which stage of the build caused a change") \
    X(NOTE, "note", "TEXT", "why it is accepted") \
    X(METRIC, "metric", "FIGURE", "registers (the default), spill_stores, stack_bytes, status, time_us...") \
    X(GIT, "git", "GOOD..BAD", "search these commits of the repository that holds the suite") \
    X(SASS, "sass", NULL, "also list the machine code by source line, or with two runs what differs; needs nvdisasm") \
    X(OUTPUT, "output", "FILE", "write here instead of standard output; for a program, the folder of its capture") \
    X(DIR, "dir", "DIR", "the coordinator's folder") \
    X(LISTEN, "listen", "ENDPOINT", "tcp://ADDRESS:PORT for agents (default: tcp://127.0.0.1:7420)") \
    X(HTTP, "http", "ADDRESS:PORT", "for commands and the dashboard (default: 127.0.0.1:7421)") \
    X(TOKEN_FILE, "token-file", "FILE", "show nothing without the token in this file") \
    X(RUNS, "runs", "N", "how many of the newest runs come with every result (default: 10)") \
    X(ADDRESS, "address", "ENDPOINT", "tcp://HOST:PORT as the agent must dial it (default: where it listens)") \
    X(JOIN, "join", "FILE", "the join file from `kfarm invite`") \
    X(IDLE_EXIT, "idle-exit", "SECONDS", "leave after so long with nothing to do") \
    X(ENTRY, "entry", "NAME", "only this kernel (default: all)") \
    X(FLAGS, "flags", "FLAGS", "compiler flags, spelled as for nvcc; repeatable") \
    X(BLOCK, "block", "X,Y,Z", "the block that it will be launched with") \
    X(SHARED_BYTES, "shared-bytes", "N", "the dynamic shared memory that it will be launched with") \
    X(PASS, "pass", "NAME=MODE", "set a pass on, off or auto; repeatable") \
    X(FROZEN, "frozen", "NAME", "a table that the host never rewrites; repeatable") \
    X(EXPLAIN, "explain", NULL, "say what each pass did or why it declined, and where registers go") \
    X(DUMP_AFTER, "dump-after", "PASS", "print the backend's form of the kernel after that pass, after import, or after all") \
    X(TOP, "top", "N", "how many of a program's kernels to capture, the longest first (default: 8)") \
    X(KERNEL, "kernel", "GLOB", "capture only these of a program's kernels; repeatable") \
    X(SKIP, "skip", "GLOB", "leave these of a program's kernels alone; repeatable") \
    X(KEEP_INPUTS, "keep-inputs", NULL, "give the folder's suite the program's new code, and keep its data") \
    X(REPORT, "report", "FILE", "write as JSON how many launches were replaced, and why the others were not") \
    X(VERIFY, "verify", "N", "run each winner beside its original for its first N launches, and compare") \
    X(PRIVATE, "private", NULL, NULL) \
    X(CONFIG, "config", "FILE", "settings; the command line wins over them") \
    X(JSON, "json", NULL, "one JSON object on standard output, and nothing else")
/* clang-format on */

#define X(id, ...) OPTION_##id,
typedef enum { OPTIONS(X) OPTION_COUNT } OptionId;
#undef X

typedef struct {
    Arena *arena;
    Strings operands;
    Strings values[OPTION_COUNT];
    const Yaml *origins[OPTION_COUNT]; /* where a config gave the value, or NULL */
    const char *command_line;
    bool wants_help;
} Options;

/* `accepted` is the long names, with spaces between. argv[0] is the command. */
bool options_parse(Arena *arena, const char *accepted, int argc, char **argv, Options *options, Error *err);

typedef struct {
    OptionId id;
    const char *name, *value, *help;
} OptionInfo;

typedef VEC(OptionInfo) OptionInfos;

/* Those of the accepted options that have a help. */
OptionInfos options_listed(Arena *arena, const char *accepted);

/* The last value given, or NULL. A switch's is "". */
const char *option_text(const Options *options, OptionId id);

/* Fails with "--NAME PROBLEM", or names the config's line if the value is from there. */
bool option_error(const Options *options, OptionId id, const char *problem, Error *err);

/* These leave the output alone if the option was not given. `choices` ends with NULL. */
bool option_number(const Options *options, OptionId id, double low, double high, double *value, Error *err);
bool option_count(const Options *options, OptionId id, unsigned low, unsigned high, unsigned *value, Error *err);
bool option_seconds(const Options *options, OptionId id, double *seconds, Error *err); /* 90, 90s, 10min or 1h30m */
bool option_choice(const Options *options, OptionId id, const char *const *choices, unsigned *index, Error *err);

#endif
