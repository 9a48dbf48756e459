/* How a variant ended, and the kinds of fault. The names are part of the JSON and SQL interface. */
#ifndef COMMON_DATA_STATUS_H
#define COMMON_DATA_STATUS_H

#include <stdbool.h>

/* id, name, counts as a failure */
#define STATUSES(X)                         \
    X(PASS, "pass", false)                  \
    X(UNCHECKED, "unchecked", false)        \
    X(COMPILED, "compiled", false)          \
    X(SKIPPED, "skipped", false)            \
    X(NOT_RUN, "not-run", false)            \
    X(WRONG, "wrong", true)                 \
    X(OVER_LIMIT, "over-limit", true)       \
    X(COMPILE_ERROR, "compile-error", true) \
    X(LAUNCH_ERROR, "launch-error", true)   \
    X(FAULT, "fault", true)                 \
    X(TIMEOUT, "timeout", true)             \
    X(UNSUPPORTED, "unsupported", true)

#define X(id, name, failed) STATUS_##id,
typedef enum { STATUSES(X) STATUS_COUNT } Status;
#undef X

typedef enum {
    FAULT_UNKNOWN,
    FAULT_OUT_OF_BOUNDS,
    FAULT_MISALIGNED,
    FAULT_RACE,
    FAULT_UNINITIALIZED,
    FAULT_DIVERGENT_BARRIER,
    FAULT_TRAP,
} FaultKind;

const char *status_name(Status status);
bool status_parse(const char *name, Status *status);
bool status_is_failure(Status status);

/* NULL for FAULT_UNKNOWN. */
const char *fault_kind_name(FaultKind kind);

#endif
