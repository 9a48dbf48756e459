/* A nightly's config. configs/nightly.yaml explains each key. */
#ifndef WORKFLOWS_REGRESS_CONFIG_H
#define WORKFLOWS_REGRESS_CONFIG_H

#include "results/judge/pairing.h"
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
    const char *id; /* tells its file from another of the same name; NULL if it has chosen its name */
    RunRequest run;
    Narrowing narrowing;
    const char *against, *merge_base; /* each may be NULL */
    Rules rules;
    unsigned repairs;
    double bisect_seconds;
    double explain_seconds;
    bool checks_winners;
    VEC(ReportFile) reports;
    VEC(Hook) hooks;
    const char *link; /* the dashboard's address, for notices; or NULL */
    double retry_seconds;
} NightlyConfig;

/* NULL if the file is no nightly's config at all. */
const Yaml *nightly_config_open(Arena *arena, const char *path, Error *err);

/* `callers_keys` are those that the caller reads itself, as it does its options. */
bool nightly_config_check_keys(Arena *arena, const Yaml *root, Strings callers_keys, Error *err);

/* Reads the other keys. `run` gains the suites, and the toolchains unless it has some. After a mistake, `config` still
 * has all that could be read of the night's name, reports and hooks, so that the mistake can be told. */
bool nightly_config_read(const Yaml *root, const RunRequest *run, NightlyConfig *config, Error *err);

/* Gives `config` the reports and hooks of `other` too. */
void nightly_config_add_audience(NightlyConfig *config, const NightlyConfig *other);

#endif
