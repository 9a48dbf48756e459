#include "agent/run/outcome.h"

#include <string.h>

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

/* Each warning has a line of its own. */
void outcome_warn(json_t *outcome, const char *format, ...)
{
    const char *earlier = json_get_text(outcome, "warning");
    char warning[MAX_TEXT_BYTES];
    va_list args;

    va_start(args, format);
    vsnprintf(warning, sizeof warning, format, args);
    va_end(args);
    Text all = {0};
    text_printf(&all, "%s%s%s", earlier ? earlier : "", earlier ? "\n" : "", warning);
    if (!earlier || !strstr(earlier, warning))
        json_set_text(outcome, "warning", all.data);
    text_free(&all);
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
