#include "preload/snapshot.h"

#include "preload/folder.h"

#include <stdatomic.h>

enum { NPY_LENGTH_AT = 8, NPY_TEXT_AT = 10, FIXED_PARTS = 4 };

static _Atomic uint64_t saved_bytes;

/* As an array that a suite can name. */
static bool save_bytes(uint8_t *bytes, size_t size, Digest *digest)
{
    char head[NPY_HEAD_BYTES] = "\x93NUMPY\x01";
    int length = snprintf(head + NPY_TEXT_AT, sizeof head - NPY_TEXT_AT,
                          "{'descr': '|u1', 'fortran_order': False, 'shape': (%zu,), }", size);

    head[NPY_LENGTH_AT] = NPY_HEAD_BYTES - NPY_TEXT_AT;
    memset(head + NPY_TEXT_AT + length, ' ', sizeof head - NPY_TEXT_AT - (size_t)length);
    head[NPY_HEAD_BYTES - 1] = '\n';
    *digest = digest_of(bytes, size);
    saved_bytes += folder_has(*digest, ".npy") ? 0 : size;
    return folder_put(*digest, ".npy", (struct iovec[]){{head, sizeof head}, {bytes, size}}, 2);
}

Reach *snapshot_begin(const Kernel *kernel, const Call *call, const char *names, size_t name_count, Tally *tally)
{
    Reason reason = REASON_FULL;
    Reach *reach =
        saved_bytes < (uint64_t)MAX_PROCESS_MB << 20 ? reach_read(kernel, call, names, name_count, &reason) : NULL;

    for (size_t i = 0; reach && !reason && i < reach->count; i++)
        if (!save_bytes(reach->contents[i], reach->regions[i].bytes, &reach->regions[i].before))
            reason = REASON_NOT_SAVED;
    tally->unsaved = reason;
    if (!reason)
        return reach;
    reach_free(reach);
    return NULL;
}

static bool save_launch(const Kernel *kernel, Reach *reach, Digest *digest)
{
    Snapshot head = {kernel->param_count, kernel->argument_bytes, (uint32_t)reach->count};
    struct iovec parts[FIXED_PARTS + MAX_REGIONS] = {{&head, sizeof head},
                                                     {kernel->params, kernel->param_count * sizeof(Param)},
                                                     {reach->arguments, kernel->argument_bytes},
                                                     {reach->regions, reach->count * sizeof(Region)}};
    size_t count = FIXED_PARTS;

    for (size_t i = 0; i < reach->count && reach->names[i]; i++)
        parts[count++] = (struct iovec){(void *)reach->names[i], strlen(reach->names[i]) + 1};
    *digest = kernel->id;
    for (size_t i = 0; i < count; i++)
        *digest = digest_add(*digest, parts[i].iov_base, parts[i].iov_len);
    return folder_put(*digest, ".launch", parts, count);
}

bool snapshot_end(const Kernel *kernel, const Call *call, Reach *reach, Tally *tally)
{
    Reason reason = REASON_NONE;
    Digest digest;

    for (size_t i = 0; !reason && i < reach->count; i++) {
        Region *region = &reach->regions[i];
        if (!driver_read(reach->contents[i], region->address, region->bytes, call->stream) ||
            !save_bytes(reach->contents[i], region->bytes, &region->after))
            reason = REASON_NOT_SAVED;
        region->has_pointers |= reach_is_pointed_into(reach, reach->contents[i], region->bytes);
    }
    if (!reason && !save_launch(kernel, reach, &digest))
        reason = REASON_NOT_SAVED;
    if (!reason)
        tally->snapshot = digest;
    tally->unsaved = reason;
    return !reason;
}
