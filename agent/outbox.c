#include "agent/outbox.h"

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "common/net/blobs.h"

#include <unistd.h>

/* So many are on the wire at once; a spool of any length then cannot fill the socket's queue. */
enum { WINDOW = 256 };

typedef struct {
    Message message;
    BlobPath *file; /* or NULL */
    bool sent, with_code, inherited;
} Entry;

struct Outbox {
    char *spool;
    VEC(Entry) entries;
};

static BlobPath *copy_path(BlobPath path)
{
    BlobPath *copy = memory_new(1, sizeof *copy);

    *copy = path;
    return copy;
}

static void inherit(Outbox *outbox)
{
    Arena *arena = arena_new();
    Strings paths = path_glob(arena, outbox->spool, "*");

    VEC_FOR_EACH (path, paths) {
        Entry entry = {.inherited = true};
        if (message_load(*path, &entry.message)) {
            entry.file = copy_path(blobs_path(outbox->spool, path_name(*path)));
            VEC_PUSH(NULL, outbox->entries, entry);
        } else {
            unlink(*path);
        }
    }
    if (outbox->entries.count)
        log_info("%zu results wait in the spool", outbox->entries.count);
    arena_free(arena);
}

Outbox *outbox_new(const char *spool)
{
    Outbox *outbox = memory_new(1, sizeof *outbox);
    Error err;

    if (spool && folder_make(spool, &err)) {
        outbox->spool = memory_strdup(spool);
        inherit(outbox);
    } else if (spool) {
        log_warning("results are kept in memory only: %s", err.text);
    }
    return outbox;
}

static void clear_entry(Entry *entry)
{
    message_clear(&entry->message);
    free(entry->file);
}

void outbox_free(Outbox *outbox)
{
    if (!outbox)
        return;
    VEC_FOR_EACH (entry, outbox->entries)
        clear_entry(entry);
    VEC_FREE(outbox->entries);
    free(outbox->spool);
    free(outbox);
}

void outbox_add(Outbox *outbox, Message result, bool code_is_new)
{
    Entry entry = {.message = result, .with_code = code_is_new};
    Error err;

    if (outbox->spool) {
        entry.file = copy_path(blobs_path(outbox->spool, hash_random().hex));
        if (!message_save(entry.file->text, &result, &err))
            log_warning("a result is kept in memory only: %s", err.text);
    }
    VEC_PUSH(NULL, outbox->entries, entry);
}

void outbox_flush(Outbox *outbox, Link *link)
{
    for (size_t i = 0; i < outbox->entries.count && i < WINDOW && link_is_up(link); i++) {
        Entry *entry = &outbox->entries.items[i];
        if (!entry->sent)
            link_send(link, json_incref(entry->message.head), entry->with_code ? &entry->message.body : NULL);
        entry->sent = true;
    }
}

void outbox_new_session(Outbox *outbox)
{
    VEC_FOR_EACH (entry, outbox->entries)
        entry->sent = false;
}

void outbox_answer(Outbox *outbox, const json_t *head)
{
    for (size_t i = 0; i < outbox->entries.count; i++) {
        Entry *entry = &outbox->entries.items[i];
        if (!entry->sent || json_get_int(entry->message.head, "job") != json_get_int(head, "job") ||
            json_get_int(entry->message.head, "position") != json_get_int(head, "position"))
            continue;
        if (protocol_kind(head) == MESSAGE_NEED_CODE) {
            entry->sent = false;
            entry->with_code = true;
            return;
        }
        if (entry->file)
            unlink(entry->file->text);
        clear_entry(entry);
        VEC_REMOVE(outbox->entries, i);
        return;
    }
}

size_t outbox_count(const Outbox *outbox)
{
    return outbox->entries.count;
}

void outbox_list_jobs(const Outbox *outbox, json_t *ids)
{
    VEC_FOR_EACH (entry, outbox->entries)
        if (!entry->inherited)
            json_array_append(ids, json_object_get(entry->message.head, "job"));
}
