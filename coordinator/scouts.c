#include "coordinator/scouts.h"

#include "common/data/entry_name.h"
#include "common/data/scout.h"
#include "common/data/status.h"
#include "common/data/variant.h"
#include "results/store/queue.h"

#include <fnmatch.h>

enum { POSITIONS_OF_A_KERNEL = 1 << 20, ID_DIGITS = 12, JOB_TASKS = 16, JOB_FILES = 10000 };
_Static_assert((MAX_SOURCE_KERNELS + INT64_C(1)) * POSITIONS_OF_A_KERNEL <= SCOUT_POSITIONS,
               "the positions would overlap");

static const char *id_for(Arena *arena, const char *scout_id, const char *entry)
{
    return arena_copy(arena, hash_string(arena_printf(arena, "%s\n%s", scout_id, entry)).hex, ID_DIGITS);
}

static bool is_selected(Arena *arena, const json_t *globs, const char *suite, const char *name)
{
    JSON_FOR_EACH (item, globs) {
        const char *glob = json_is_string(item) ? json_string_value(item) : "";
        if (text_equal(glob, name) || fnmatch(glob, name, 0) == 0 ||
            fnmatch(glob, arena_printf(arena, "%s/%s", suite, name), 0) == 0)
            return true;
    }
    return !json_array_size(globs);
}

/* NULL for a kernel that is not selected. */
static json_t *task_for(Arena *arena, json_t *row, json_t *scout_variant, const json_t *kernel, size_t index)
{
    const json_t *scout = json_object_get(scout_variant, "scout");
    const char *entry = json_get_string(kernel, "entry"),
               *name = arena_printf(arena, "%s:%s", json_get_string(row, "case"), entry);

    const json_t *globs = json_object_get(scout, "globs");
    if (!is_selected(arena, globs, json_get_string(row, "suite"), name) &&
        !is_selected(arena, globs, json_get_string(row, "suite"), entry_shorten(arena, name)))
        return NULL;
    json_t *identity = json_copy(row), *variant = json_copy(scout_variant);
    json_set_text(identity, "case", name);
    json_set_text(identity, "entry", entry);
    entry_shorten_names(identity);
    json_set_text(identity, "variant", id_for(arena, json_get_string(row, "variant"), entry));
    json_set_text(identity, "baseline", id_for(arena, json_get_string(row, "baseline"), entry));
    json_set_text(variant, "id", json_get_text(identity, "variant"));
    json_set_text(variant, "entry", json_get_string(kernel, "symbol"));
    json_set_int(variant, "backend", json_get_int(scout, "backend"));
    json_set_bool(variant, "alone", true);
    json_object_del(variant, "scout");
    return json_pack("{sIsoso}", "position",
                     json_get_int(row, "position") + ((json_int_t)index + 1) * POSITIONS_OF_A_KERNEL, "variant",
                     variant, "identity", identity);
}

static void queue_kernels(Schedule *schedule, Run *run, json_t *row, json_t *variant, const json_t *kernels)
{
    Arena *arena = arena_new();
    json_t *job = json_loads(json_get_string(row, "job_spec"), 0, NULL), *tasks = json_array();
    size_t files = json_array_size(json_object_get(variant, "files")),
           count = MIN(json_array_size(kernels), MAX_SOURCE_KERNELS);

    for (size_t i = 0; i < count; i++) {
        json_t *task = task_for(arena, row, variant, json_array_get(kernels, i), i);
        if (task)
            json_array_append_new(tasks, task);
        size_t size = json_array_size(tasks);
        if (size && (size == JOB_TASKS || size * files >= JOB_FILES || i + 1 == count)) {
            json_object_set_new(job, "tasks", tasks);
            schedule_add_job(schedule, run, job);
            tasks = json_array();
        }
    }
    json_decref(tasks);
    json_decref(job);
    arena_free(arena);
}

bool scouts_follow(Schedule *schedule, Run *run, int64_t job, int64_t position, json_t *result)
{
    json_t *row = queue_whole_task(schedule->db, job, position),
           *variant = json_loads(json_get_string(row, "spec"), 0, NULL);
    const json_t *kernels = json_object_get(result, "kernels"), *scout = json_object_get(variant, "scout");
    bool was_run = !text_equal(json_get_text(result, "status"), status_name(STATUS_NOT_RUN));
    bool followed = scout && (json_array_size(kernels) || (was_run && json_get_bool(scout, "quiet")));

    if (followed)
        queue_kernels(schedule, run, row, variant, kernels);
    json_decref(variant);
    json_decref(row);
    return followed;
}
