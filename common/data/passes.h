/* The embedded backend's options, as suites and the command line name them. */
#ifndef COMMON_DATA_PASSES_H
#define COMMON_DATA_PASSES_H

#include <stdbool.h>

typedef enum {
    PASS_FORWARD_SHARED,
    PASS_OVERLAY_SHARED,
    PASS_SCALARIZE_LOCAL,
    PASS_LOCAL_TO_SHARED,
    PASS_SPILL_TO_SHARED,
    PASS_SINK_CONSTANTS,
    PASS_SPECIALIZE,
    PASS_COUNT,
} PassId;

typedef enum { PASS_AUTO, PASS_ON, PASS_OFF } PassMode;

typedef struct {
    PassMode mode[PASS_COUNT];
} PassModes;

/* Indexed by PassId; ends with NULL. */
extern const char *const pass_names[PASS_COUNT + 1];

/* All `auto`, but `specialize`, whose code is right for one launch only. */
PassModes pass_defaults(void);

bool pass_parse(const char *name, PassId *pass);

/* Takes YAML's other words for on and off too, in any letter case. */
bool pass_mode_parse(const char *word, PassMode *mode);
const char *pass_mode_name(PassMode mode);

#endif
