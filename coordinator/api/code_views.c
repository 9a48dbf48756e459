/* The views that read a result's code. An agent made it, so each has a command of kfarm's read it, in a process of its
 * own. A result without an answer is no failure of the request: the view then has the `problem`. */
#include "coordinator/api/routes.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "common/base/process.h"
#include "results/store/artefact.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#define COMPLAINT_MARK "kfarm: "

typedef struct {
    const char *command, *field, *name;
    int most_mib;
} Reading;

static bool write_artefact(Db *db, const char *hash, const Reading *reading, const char *path, Error *err)
{
    int64_t size = artefact_read(db, hash, 0, NULL, 0);
    bool fits = size >= 0 && size <= (int64_t)reading->most_mib << 20;
    void *bytes = memory_new(fits ? (size_t)size + 1 : 1, 1);
    bool ok = fits && artefact_read(db, hash, 0, bytes, (size_t)size) == size
                  ? file_write(path, bytes, (size_t)size, FILE_PLAIN, err)
                  : error_input(err, "its %s is not stored, or is over %d MiB", reading->name, reading->most_mib);

    free(bytes);
    return ok;
}

static json_t *run_command(const Reading *reading, const char *path, const char *symbol, Error *err)
{
    const char *argv[] = {PROCESS_SELF, reading->command, "--", path, symbol, NULL};
    Text output = {0};
    json_t *answer = NULL;
    int status = 0;

    if (process_run(argv, &output, &status, err) && !(answer = json_loads(text_string(&output), 0, NULL)))
        error_input(err, "%s",
                    WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM ? "the kernel is too large to read here"
                    : !output.length                                   ? process_describe_end(status).text
                    : text_starts_with(output.data, COMPLAINT_MARK)    ? output.data + strlen(COMPLAINT_MARK)
                                                                       : output.data);
    text_free(&output);
    return answer;
}

static json_t *read_code(Call *call, const Reading *reading)
{
    json_t *result = route_named_result(call);
    Error why;

    if (!result)
        return NULL;
    Arena *arena = arena_new();
    const char *folder = folder_make_temporary(arena, &why), *path = folder ? path_join(arena, folder, "code") : NULL;
    json_t *answer =
        path && write_artefact(call->coordinator->db, json_get_string(result, reading->field), reading, path, &why)
            ? run_command(reading, path, json_get_string(result, "symbol"), &why)
            : NULL;
    folder_remove(folder);
    json_decref(result);
    arena_free(arena);
    return answer ? answer : json_pack("{so}", "problem", json_text(why.text));
}

json_t *route_view_pressure(Call *call)
{
    return read_code(call, &(Reading){"pressure", "ptx_hash", "PTX", 4});
}

json_t *route_view_sass(Call *call)
{
    return read_code(call, &(Reading){"disassemble", "cubin_hash", "cubin", 32});
}
