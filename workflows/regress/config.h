/* A nightly's config. configs/nightly.yaml explains each key. */
#ifndef WORKFLOWS_REGRESS_CONFIG_H
#define WORKFLOWS_REGRESS_CONFIG_H

#include "results/judge/rules.h"
#include "workflows/runs/request.h"

typedef enum { HOOK_GENERIC, HOOK_SLACK } HookShape;

typedef struct {
    const char *url;
    HookShape shape;
} Hook;

typedef struct {
    const char *format, *path;
} ReportFile;

typedef struct {
    const char *name;
    RunRequest run;
    const char *against, *merge_base; /* each may be NULL */
    Rules rules;
    unsigned repairs;
    bool checks_winners;
    VEC(ReportFile) reports;
    VEC(Hook) hooks;
    const char *link; /* the dashboard's address, for notices; or NULL */
    double retry_seconds;
} NightlyConfig;

/* Loads the file and checks its keys. `callers_keys` are those that the caller reads itself, as it does its options. */
const Yaml *nightly_config_open(Arena *arena, const char *path, Strings callers_keys, Error *err);

/* Reads the other keys. `run` gains the suites, and the toolchains unless it has some. */
bool nightly_config_read(const Yaml *root, const RunRequest *run, NightlyConfig *config, Error *err);

#endif
