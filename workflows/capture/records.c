#include "workflows/capture/records.h"

#include "common/base/file.h"
#include "common/base/json.h"
#include "common/base/path.h"
#include "compiler/toolchain/entry.h"

enum { MAX_RECORD_BYTES = 16 << 20 };

const char *records_path(Arena *arena, const char *folder, Digest digest, const char *ending)
{
    return arena_printf(arena, "%s/%s%s", folder, digest_name(digest).text, ending);
}

const char *reason_text(uint64_t reason)
{
#define X(id, text) text,
    static const char *const texts[REASON_COUNT] = {REASONS(X)};
#undef X

    return texts[reason < REASON_COUNT ? reason : REASON_NOT_SAVED];
}

const Region *records_target(const SavedLaunch *launch, size_t offset, size_t bytes)
{
    uint64_t word;

    if (bytes != sizeof word || offset % sizeof word || offset + bytes > launch->head.argument_bytes)
        return NULL;
    memcpy(&word, launch->arguments + offset, sizeof word);
    return region_holding(launch->regions, launch->head.region_count, word);
}

uint64_t tally_launches(const Tally *tally)
{
    uint64_t launches = 0;

    for (Reason reason = 0; reason < REASON_COUNT; reason++)
        launches += tally->launches[reason];
    return launches;
}

double tally_gpu_us(const Tally *tally)
{
    double ns = tally->timed ? (double)tally->timed_ns / (double)tally->timed : (double)tally->first_ns;

    return ns * (double)tally_launches(tally) / 1e3;
}

/* What is left of a file. */
typedef struct {
    const char *at;
    size_t left;
} Cursor;

static bool open_record(Arena *arena, const char *path, Cursor *cursor, Error *err)
{
    Text text = {0};
    bool ok = file_read(path, MAX_RECORD_BYTES, &text, err);

    cursor->left = text.length;
    cursor->at = text_finish(&text, arena);
    return ok;
}

/* An aligned copy of the next bytes; NULL if there are not so many. */
static void *take(Arena *arena, Cursor *cursor, size_t size)
{
    if (size > cursor->left)
        return NULL;
    cursor->at += size;
    cursor->left -= size;
    return arena_copy(arena, cursor->at - size, size);
}

static bool damaged(const char *path, Error *err)
{
    return error_system(err, "the record %s is damaged", path);
}

bool records_read_kernel(Arena *arena, const char *folder, Digest id, SeenKernel *kernel, Error *err)
{
    const char *path = records_path(arena, folder, id, ".kernel");
    Cursor cursor;

    if (!open_record(arena, path, &cursor, err))
        return false;
    const KernelRecord *record = take(arena, &cursor, sizeof *record);
    if (!record)
        return damaged(path, err);
    const char *name = entry_without_parameters(arena, entry_signature(arena, cursor.at));
    *kernel = (SeenKernel){.id = id, .record = *record, .symbol = cursor.at, .name = name};
    return true;
}

static void merge(Tally *into, const Tally *more)
{
    for (Reason reason = 0; reason < REASON_COUNT; reason++)
        into->launches[reason] += more->launches[reason];
    for (size_t i = 0; i < COUNT_OF(into->changed); i++)
        into->changed[i] |= more->changed[i];
    into->first_ns = into->first_ns ? into->first_ns : more->first_ns;
    into->timed += more->timed;
    into->timed_ns += more->timed_ns;
    into->strays |= more->strays;
    into->verified += more->verified;
    if (!digest_is_set(into->snapshot) && digest_is_set(more->snapshot))
        into->snapshot = more->snapshot;
}

static void add_tally(Arena *arena, SeenKernel *kernel, const Tally *tally)
{
    VEC_FOR_EACH (known, kernel->tallies) {
        if (memcmp(&known->shape, &tally->shape, sizeof tally->shape) == 0) {
            merge(known, tally);
            return;
        }
    }
    VEC_PUSH(arena, kernel->tallies, *tally);
}

/* `places` has each kernel's place in the list, by its id. */
static bool read_tallies(Arena *arena, const char *folder, const char *path, json_t *places, SeenKernels *kernels,
                         Error *err)
{
    Cursor cursor;

    if (!open_record(arena, path, &cursor, err))
        return false;
    for (const Tally *tally; (tally = take(arena, &cursor, sizeof *tally));) {
        DigestName id = digest_name(tally->kernel);
        SeenKernel kernel;
        if (!tally_launches(tally))
            continue;
        if (!json_object_get(places, id.text)) {
            if (!records_read_kernel(arena, folder, tally->kernel, &kernel, err))
                return false;
            json_set_int(places, id.text, (int64_t)kernels->count);
            VEC_PUSH(arena, *kernels, kernel);
        }
        add_tally(arena, &kernels->items[json_get_int(places, id.text)], tally);
    }
    return true;
}

static int longer_tally(const void *a, const void *b)
{
    return (tally_gpu_us(a) < tally_gpu_us(b)) - (tally_gpu_us(a) > tally_gpu_us(b));
}

static int longer_kernel(const void *first, const void *second)
{
    const SeenKernel *a = first, *b = second;

    return a->gpu_us != b->gpu_us ? (a->gpu_us < b->gpu_us ? 1 : -1) : strcmp(a->symbol, b->symbol);
}

bool records_read_kernels(Arena *arena, const char *folder, SeenKernels *kernels, Error *err)
{
    Strings paths = path_glob(arena, folder, "*.tally");
    json_t *places = json_object();
    bool ok = true;

    VEC_FOR_EACH (path, paths)
        ok = ok && read_tallies(arena, folder, *path, places, kernels, err);
    json_decref(places);
    VEC_FOR_EACH (kernel, *kernels) {
        qsort(kernel->tallies.items, kernel->tallies.count, sizeof(Tally), longer_tally);
        VEC_FOR_EACH (tally, kernel->tallies) {
            kernel->launches += tally_launches(tally);
            kernel->gpu_us += tally_gpu_us(tally);
        }
    }
    if (kernels->count)
        qsort(kernels->items, kernels->count, sizeof(SeenKernel), longer_kernel);
    return ok;
}

bool records_read_launch(Arena *arena, const char *folder, Digest snapshot, SavedLaunch *launch, Error *err)
{
    const char *path = records_path(arena, folder, snapshot, ".launch");
    Cursor cursor;

    if (!open_record(arena, path, &cursor, err))
        return false;
    const Snapshot *head = take(arena, &cursor, sizeof *head);
    if (!head)
        return damaged(path, err);
    *launch = (SavedLaunch){.head = *head};
    if (!(launch->params = take(arena, &cursor, head->param_count * sizeof(Param))) ||
        !(launch->arguments = take(arena, &cursor, head->argument_bytes)) ||
        !(launch->regions = take(arena, &cursor, head->region_count * sizeof(Region))))
        return damaged(path, err);
    for (uint32_t i = 0; i < head->param_count; i++)
        if ((uint64_t)launch->params[i].offset + launch->params[i].bytes > head->argument_bytes)
            return damaged(path, err);
    for (uint32_t i = 0; i < head->region_count && launch->regions[i].is_variable; i++) {
        const char *name = take(arena, &cursor, strlen(cursor.at) + 1);
        if (!name)
            return damaged(path, err);
        VEC_PUSH(arena, launch->variables, name);
    }
    return true;
}
