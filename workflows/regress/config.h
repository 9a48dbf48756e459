/* A nightly's config. configs/nightly.yaml explains each key. */
#ifndef WORKFLOWS_REGRESS_CONFIG_H
#define WORKFLOWS_REGRESS_CONFIG_H

#include "cli/options.h"
#include "results/judge/rules.h"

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
    Options options; /* of the run: the command line's over the config's, with the suites as operands */
    Rules rules;
    unsigned repairs;
    bool checks_winners;
    VEC(ReportFile) reports;
    VEC(Hook) hooks;
    const char *link; /* the dashboard's address, for notices; or NULL */
    double retry_seconds;
} NightlyConfig;

/* The config is the options' one operand. */
bool nightly_config_load(const Options *options, NightlyConfig *config, Error *err);

#endif
