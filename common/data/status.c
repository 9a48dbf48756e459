#include "common/data/status.h"

#include "common/base/text.h"

static const struct {
    const char *name;
    bool failed;
} statuses[] = {
#define X(id, name, failed) {name, failed},
    STATUSES(X)
#undef X
};

const char *status_name(Status status)
{
    return statuses[status].name;
}

bool status_parse(const char *name, Status *status)
{
    for (Status candidate = 0; candidate < STATUS_COUNT; candidate++) {
        if (text_equal(name, statuses[candidate].name)) {
            *status = candidate;
            return true;
        }
    }
    return false;
}

bool status_is_failure(Status status)
{
    return statuses[status].failed;
}

const char *fault_kind_name(FaultKind kind)
{
    static const char *const names[] = {
        [FAULT_OUT_OF_BOUNDS] = "out-of-bounds",
        [FAULT_MISALIGNED] = "misaligned",
        [FAULT_RACE] = "race",
        [FAULT_UNINITIALIZED] = "uninitialized",
        [FAULT_DIVERGENT_BARRIER] = "divergent-barrier",
        [FAULT_TRAP] = "trap",
    };

    return names[kind];
}
