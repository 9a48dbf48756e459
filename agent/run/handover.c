#include "agent/run/handover.h"

#include "common/base/file.h"
#include "common/base/path.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool write_slot(Device *device, const Slot *slot, const char *path, Error *err)
{
    char *bytes = memory_new(slot->live.bytes, 1);

    device->read(device, slot->live, 0, bytes, slot->live.bytes);
    bool ok = file_write(path, bytes, slot->live.bytes, FILE_PLAIN, err);
    free(bytes);
    return ok;
}

/* The folder appears whole. Another worker may be quicker with the same one. */
static bool write_folder(Arena *arena, Device *device, const Launch *launch, Slots changed, const char *folder,
                         Error *err)
{
    const char *draft = arena_printf(arena, "%s/.%s", path_folder(arena, folder), hash_random().hex);
    bool ok = folder_make(draft, err);

    VEC_FOR_EACH (slot, changed)
        ok = ok && write_slot(device, slot, arena_printf(arena, "%s/%td", draft, slot->arg - launch->args.items), err);
    ok = ok && (rename(draft, folder) == 0 || errno == ENOTEMPTY || errno == EEXIST ||
                error_system(err, "cannot make %s: %s", folder, strerror(errno)));
    folder_remove(draft);
    return ok;
}

bool handover_outputs(Device *device, const Launch *launch, Slots slots, json_t *outcome)
{
    const char *root = getenv("KFARM_HANDOVER");
    uint64_t digest = 0;
    Slots changed = {0};
    Error err;

    if (!root)
        return true;
    Arena *arena = arena_new();
    VEC_FOR_EACH (arg, launch->args) {
        VEC_FOR_EACH (slot, slots) {
            if (slot->arg != arg)
                continue;
            Scan scan = device->scan(device, slot->live, slot->start, arg->type, (Tolerance){0});
            digest = hash_mix(digest + scan.digest);
            if (scan.unlike)
                VEC_PUSH(arena, changed, *slot);
        }
    }
    const char *folder = arena_printf(arena, "%s/%016" PRIx64, root, digest);
    json_set_text(outcome, "digest", path_name(folder));
    bool ok = folder_exists(folder) || write_folder(arena, device, launch, changed, folder, &err) ||
              outcome_set(outcome, STATUS_NOT_RUN, "its outputs cannot be handed to Python: %s", err.text);
    arena_free(arena);
    return ok;
}
