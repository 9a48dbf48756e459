#include "common/net/protocol.h"

#include <assert.h>

#define X(id, name) name,
static const char *const kind_names[] = {MESSAGE_KINDS(X)};
#undef X

MessageKind protocol_kind(const json_t *head)
{
    const char *name = json_get_text(head, "kind");
    MessageKind kind = 0;

    while (kind < MESSAGE_UNKNOWN && !text_equal(name, kind_names[kind]))
        kind++;
    return kind;
}

json_t *protocol_head(MessageKind kind, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    json_t *head = json_vpack_ex(NULL, 0, format, args);
    va_end(args);
    assert(head);
    json_set_text(head, "kind", kind_names[kind]);
    return head;
}
