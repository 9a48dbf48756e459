#include "agent/run/outcome.h"

enum { MAX_TEXT_BYTES = 4096 };

bool outcome_set(json_t *outcome, Status status, const char *format, ...)
{
    char message[MAX_TEXT_BYTES];
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    json_set_text(outcome, "status", status_name(status));
    json_set_text(outcome, "message", message);
    return false;
}

void outcome_set_fault(json_t *outcome, FaultKind kind, unsigned line)
{
    json_object_set_new(
        outcome, "fault",
        json_pack("{soso}", "kind", json_text(fault_kind_name(kind)), "line", line ? json_integer(line) : json_null()));
}

void outcome_remark(json_t *outcome, const char *format, ...)
{
    char remark[MAX_TEXT_BYTES];
    va_list args;

    va_start(args, format);
    vsnprintf(remark, sizeof remark, format, args);
    va_end(args);
    json_append_text(outcome, "remarks", remark);
}

Status outcome_status(const json_t *outcome)
{
    Status status = STATUS_PASS;

    status_parse(json_get_text(outcome, "status"), &status);
    return status;
}
