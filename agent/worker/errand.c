#include "agent/worker/errand.h"

#include "agent/gpu/gpu.h"
#include "agent/run/outcome.h"
#include "agent/run/runner.h"
#include "common/base/file.h"
#include "common/base/path.h"
#include "common/base/process.h"
#include "common/net/message.h"

#include <fcntl.h>
#include <unistd.h>

static const char *reply_path(Arena *arena, const char *path)
{
    return arena_printf(arena, "%s.reply", path);
}

static json_t *read_reply(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    Message reply = {0};

    if (fd < 0)
        return NULL;
    message_read(fd, &reply);
    close(fd);
    text_free(&reply.body);
    return reply.head;
}

json_t *errand_run(Arena *arena, const Errand *errand, Strings wrapper, Text *printed, Error *err)
{
    const char *folder = folder_make_temporary(arena, err), *path = folder ? path_join(arena, folder, "errand") : NULL;
    Message request = {json_pack("{soso}", "setup", record_encode(&worker_setup_record, &errand->setup), "order",
                                 record_encode(&order_record, &errand->order)),
                       *errand->code};
    const char *own[] = {wrapper.count ? path_real(arena, PROCESS_SELF) : PROCESS_SELF, "worker", path, NULL};
    int status = 0;

    for (size_t i = 0; i < COUNT_OF(own); i++)
        VEC_PUSH(arena, wrapper, own[i]);
    bool ran = path && message_save(path, &request, err) && process_run(wrapper.items, printed, &status, err);
    json_t *outcome = ran ? read_reply(reply_path(arena, path)) : NULL;
    if (ran && !outcome)
        error_system(err, "it %s", process_describe_end(status).text);
    json_decref(request.head);
    folder_remove(folder);
    return outcome;
}

static bool launch_once(const Errand *errand, json_t *outcome, Error *err)
{
    bool is_busy;
    Device *device = gpu_open(errand->setup.gpu_uuid, &is_busy, err);

    if (!device)
        return false;
    Stock *stock = stock_new(device);
    runner_run(device, stock, &errand->order, errand->code, outcome);
    stock_free(stock);
    device->close(device);
    return true;
}

static bool carry_out(Arena *arena, const Message *request, json_t *outcome, Error *err)
{
    Errand errand = {.code = &request->body};

    if (!record_decode(arena, &worker_setup_record, json_object_get(request->head, "setup"), &errand.setup, err) ||
        !record_decode(arena, &order_record, json_object_get(request->head, "order"), &errand.order, err))
        return false;
    return launch_once(&errand, outcome, err);
}

int errand_serve(const char *path)
{
    Arena *arena = arena_new();
    json_t *outcome = json_object();
    Message request = {0};
    Error err;
    int reply = message_load(path, &request) ? open(reply_path(arena, path), O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;

    if (reply >= 0 && !carry_out(arena, &request, outcome, &err))
        outcome_set(outcome, STATUS_NOT_RUN, "%s", err.text);
    bool sent = reply >= 0 && message_write(reply, outcome, NULL);
    json_decref(outcome);
    message_clear(&request);
    arena_free(arena);
    return !sent;
}
