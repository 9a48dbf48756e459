#include "agent/files.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "common/net/blobs.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Each may bring a megabyte. */
enum { MAX_OPEN_FETCHES = 32 };

static void ask(Agent *agent, int64_t job, const char *hash, uint64_t offset)
{
    json_t *fetch =
        protocol_head(MESSAGE_FETCH, "{sIsssI}", "job", (json_int_t)job, "hash", hash, "offset", (json_int_t)offset);

    json_object_set(agent->fetches, hash, fetch);
    link_send(agent->link, fetch, NULL);
}

void files_take_chunk(Agent *agent, const Message *chunk)
{
    const char *hash = json_get_string(chunk->head, "hash");
    json_t *fetch = json_object_get(agent->fetches, hash);
    uint64_t offset = (uint64_t)json_get_int(chunk->head, "offset"), size = (uint64_t)json_get_int(chunk->head, "size");
    Error err;

    if (!fetch || json_get_int(fetch, "job") != json_get_int(chunk->head, "job") ||
        offset != (uint64_t)json_get_int(fetch, "offset"))
        return;
    if (json_get_text(chunk->head, "error")) {
        json_set_text(fetch, "error", json_get_text(chunk->head, "error"));
    } else if (!blobs_add_chunk(agent->home.store, agent->home.instance, hash, offset, size, &chunk->body, &err)) {
        json_set_text(fetch, "error", err.text);
        agent->failed |= err.kind == ERROR_SYSTEM;
        agent->failure = err;
    } else if (offset + chunk->body.length < size && !blobs_has(agent->home.store, hash)) {
        ask(agent, json_get_int(fetch, "job"), hash, offset + chunk->body.length);
    } else {
        agent->stored_bytes += size;
        json_object_del(agent->fetches, hash);
    }
}

void files_forget(Agent *agent, const Job *job)
{
    const char *hash;
    json_t *fetch;
    void *next;

    json_object_foreach_safe (agent->fetches, next, hash, fetch)
        if (!job || json_get_int(fetch, "job") == job->id)
            json_object_del(agent->fetches, hash);
}

static FilesState lay(Agent *agent, const Job *job, const char *hash, const char *path, Arena *scratch, Error *err)
{
    const json_t *fetch = json_object_get(agent->fetches, hash);

    if (json_get_text(fetch, "error")) {
        error_system(err, "%s", json_get_text(fetch, "error"));
        return FILES_FAILED;
    }
    if (fetch)
        return FILES_COMING;
    if (file_exists(path))
        return FILES_READY;
    if (blobs_has_intact(agent->home.store, hash, agent->home.checked)) {
        if (!folder_make(path_folder(scratch, path), err))
            return FILES_FAILED;
        if (link(blobs_path(agent->home.store, hash).text, path) == 0)
            return FILES_READY;
        /* Another agent may have trimmed it just now. */
        if (errno != ENOENT) {
            error_system(err, "cannot make the hard link %s: %s", path, strerror(errno));
            return FILES_FAILED;
        }
    }
    if (link_is_up(agent->link) && json_object_size(agent->fetches) < MAX_OPEN_FETCHES)
        ask(agent, job->id, hash, 0);
    return FILES_COMING;
}

static const char *include_folder(const char *flag)
{
    return text_starts_with(flag, "-I") && flag[2] != '/' ? flag + 2 : NULL;
}

/* Deep enough that every ".." stays inside the tree. */
static unsigned depth_of(const Task *task)
{
    Arena *arena = arena_new();
    unsigned depth = 0;

    VEC_FOR_EACH (file, task->variant.files)
        depth = MAX(depth, path_climb(file->path));
    VEC_FOR_EACH (flag, task->variant.flags)
        if (include_folder(*flag))
            depth = MAX(depth, MIN(path_climb(path_normalize(arena, include_folder(*flag))), MAX_PATH_CLIMB));
    arena_free(arena);
    return depth;
}

Hash files_hash_sources(const Task *task)
{
    Text listing = {0};

    text_printf(&listing, "%u\n", depth_of(task));
    VEC_FOR_EACH (file, task->variant.files)
        text_printf(&listing, "%s %s\n", file->hash, file->path);
    Hash hash = hash_string(listing.data);
    text_free(&listing);
    return hash;
}

/* Variants with the same files share one. */
const char *files_source_folder(Arena *arena, const char *root, const Task *task)
{
    Text folder = {0};

    text_printf(&folder, "%s/%.16s", root, files_hash_sources(task).hex);
    for (unsigned left = depth_of(task) + 1; left; left--)
        text_add(&folder, "/_");
    return text_finish(&folder, arena);
}

/* An -I folder must exist even if it holds none of the files: "#include <../x.h>" goes through it. */
static bool make_folders(Arena *scratch, const Task *task, const char *folder, Error *err)
{
    VEC_FOR_EACH (flag, task->variant.flags) {
        const char *searched = include_folder(*flag) ? path_normalize(scratch, include_folder(*flag)) : NULL;
        if (searched && path_climb(searched) <= MAX_PATH_CLIMB &&
            !folder_make(path_join(scratch, folder, searched), err))
            return false;
    }
    return folder_make(folder, err);
}

FilesState files_get_sources(Agent *agent, Task *task, Error *err)
{
    if (task->has_sources)
        return FILES_READY;
    Arena *scratch = arena_new();
    const char *folder = files_source_folder(scratch, task->job->folder, task);
    FilesState state = make_folders(scratch, task, folder, err) ? FILES_READY : FILES_FAILED;
    for (size_t i = 0; state != FILES_FAILED && i < task->variant.files.count; i++) {
        const SourceFile *file = &task->variant.files.items[i];
        FilesState own = lay(agent, task->job, file->hash, path_join(scratch, folder, file->path), scratch, err);
        state = MAX(state, own);
    }
    arena_free(scratch);
    task->has_sources = state == FILES_READY;
    return state;
}

bool files_link_sources(const Task *task, const char *root, Error *err)
{
    Arena *scratch = arena_new();
    const char *from = files_source_folder(scratch, task->job->folder, task);
    const char *to = files_source_folder(scratch, root, task);
    bool ok = make_folders(scratch, task, to, err);

    VEC_FOR_EACH (file, task->variant.files) {
        const char *path = path_join(scratch, to, file->path);
        ok = ok && folder_make(path_folder(scratch, path), err) &&
             (link(path_join(scratch, from, file->path), path) == 0 || errno == EEXIST ||
              error_system(err, "cannot make the hard link %s: %s", path, strerror(errno)));
    }
    arena_free(scratch);
    return ok;
}

static FilesState get_data_of(Agent *agent, const Job *job, const Arg *arg, Arena *scratch, Error *err)
{
    const char *const hashes[] = {arg->file, arg->expect};
    FilesState state = FILES_READY;

    for (size_t i = 0; state != FILES_FAILED && i < COUNT_OF(hashes) + arg->fields.count; i++) {
        FilesState own = i >= COUNT_OF(hashes)
                             ? get_data_of(agent, job, &arg->fields.items[i - COUNT_OF(hashes)], scratch, err)
                         : hashes[i] ? lay(agent, job, hashes[i], blobs_path(job->folder, hashes[i]).text, scratch, err)
                                     : FILES_READY;
        state = MAX(state, own);
    }
    return state;
}

FilesState files_get_data(Agent *agent, Task *task, Error *err)
{
    if (task->has_data)
        return FILES_READY;
    Arena *scratch = arena_new();
    FilesState state = FILES_READY;
    const Arg *arg;
    for (size_t i = 0; state != FILES_FAILED && (arg = launch_arg(&task->variant.launch, i)); i++) {
        FilesState own = get_data_of(agent, task->job, arg, scratch, err);
        state = MAX(state, own);
    }
    arena_free(scratch);
    task->has_data = state == FILES_READY;
    return state;
}
