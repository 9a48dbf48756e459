#include "agent/worker/triton.h"

#include "agent/run/outcome.h"
#include "common/base/clock.h"
#include "common/base/embed.h"
#include "common/base/file.h"
#include "common/base/process.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

EMBED_FILE(triton_server_source, "agent/worker/triton_server.py");

/* Python gets none of the agent's environment, which may hold secrets, and settings that no cache key has. */
static bool start(Arena *arena, TritonServer *server, const json_t *request, const char *scratch, Error *err)
{
    const char *libraries = getenv("LD_LIBRARY_PATH");
    const char *argv[] = {"/usr/bin/env",
                          "-i",
                          "PATH=/usr/bin:/bin",
                          "PYTHONUTF8=1",
                          arena_printf(arena, "HOME=%s", scratch),
                          arena_printf(arena, "TMPDIR=%s", scratch),
                          arena_printf(arena, "LD_LIBRARY_PATH=%s", libraries ? libraries : ""),
                          json_get_string(request, "python"),
                          "-sBc",
                          triton_server_source,
                          json_get_string(request, "packages"),
                          NULL};
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_system(err, "cannot start Python: %s", strerror(errno));
    pid_t pid = process_start(&(ProcessSpec){.program = argv[0], .argv = argv, .channel = ends[1]}, err);
    close(ends[1]);
    if (pid > 0 && (server->channel = fdopen(ends[0], "r")))
        return true;
    close(ends[0]);
    return pid > 0 && error_system(err, "cannot listen to Python: %s", strerror(errno));
}

/* Each way, a message is one JSON object. */
static json_t *ask(TritonServer *server, const json_t *request, Error *err)
{
    Text line = {0};

    json_write(&line, request);
    text_add(&line, "\n");
    json_t *answer = file_write_all(fileno(server->channel), line.data, line.length)
                         ? json_loadf(server->channel, JSON_DISABLE_EOF_CHECK, NULL)
                         : NULL;
    text_free(&line);
    if (!answer) {
        triton_close(server);
        error_system(err, "%s ended while it ran Triton; the agent's output may say why",
                     json_get_string(request, "python"));
    }
    return answer;
}

void triton_compile(Arena *arena, TritonServer *server, const json_t *request, const char *scratch, Message *reply)
{
    double started = clock_seconds();
    Error err;
    json_t *answer =
        server->channel || start(arena, server, request, scratch, &err) ? ask(server, request, &err) : NULL;

    json_set_text(reply->head, "front_end", "triton");
    if (!answer) {
        json_set_text(reply->head, "error", err.text);
    } else if (!json_get_text(answer, "ptx")) {
        outcome_set(reply->head, STATUS_COMPILE_ERROR, "%s", json_get_string(answer, "message"));
    } else {
        text_add(&reply->body, json_get_text(answer, "ptx"));
        json_set_text(reply->head, "warnings", json_get_string(answer, "remark"));
        json_set_figure(reply->head, "ms", round((clock_seconds() - started) * 1e4) / 10);
    }
    json_decref(answer);
}

void triton_close(TritonServer *server)
{
    if (server->channel)
        fclose(server->channel);
    server->channel = NULL;
}
