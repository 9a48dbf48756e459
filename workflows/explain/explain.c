/* The simulations run in a process of their own, so that no kernel can outlast the time limit or end a night. */
#include "workflows/explain/explain.h"

#include "agent/worker/sandbox.h"
#include "common/base/process.h"
#include "common/data/device.h"
#include "common/net/message.h"
#include "compiler/toolchain/sass.h"
#include "workflows/explain/inquest.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { US_PER_SECOND = 1000000 };

/* The code is whatever was submitted to a farm, so it gets an agent's sandbox, as far as this host has one. */
static bool confine(Arena *arena, const Specimen *new, int reply)
{
    const char *reader = sass_find_reader(arena);
    Confinement confinement = {.scratch = new->order.data_folder, .sandboxed = true};
    Error unused;

    if (dup2(reply, PROCESS_CHANNEL_FD) < 0)
        return false;
    closefrom(PROCESS_CHANNEL_FD + 1);
    if (!confinement.scratch)
        return true;
    VEC_PUSH(arena, confinement.readable, confinement.scratch);
    if (reader) {
        setenv("KFARM_NVDISASM", reader, 1);
        VEC_PUSH(arena, confinement.readable, reader);
    }
    return sandbox_enter(&confinement, &unused);
}

static bool answer(Arena *arena, const Specimen *old, const Specimen *new, const ExplainRequest *request)
{
    int64_t us = (int64_t)(request->seconds * US_PER_SECOND) + 1;

    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {us / US_PER_SECOND, us % US_PER_SECOND}}, NULL);
    Explanation found = inquest_hold(arena, old, new, request->names_figures);
    return message_write(PROCESS_CHANNEL_FD,
                         json_pack("{sosososb}", "causes", found.causes, "summary", json_text(found.summary), "notes",
                                   json_strings(found.notes), "is_faster", found.is_faster),
                         NULL);
}

static Explanation read_answer(Arena *arena, const json_t *head)
{
    const char *summary = json_get_text(head, "summary");
    Explanation explanation = {.causes = json_array(),
                               .summary = summary ? arena_strdup(arena, summary) : NULL,
                               .is_faster = json_get_bool(head, "is_faster")};

    json_array_extend(explanation.causes, json_object_get(head, "causes"));
    JSON_FOR_EACH (note, json_object_get(head, "notes"))
        VEC_PUSH(arena, explanation.notes, arena_strdup(arena, json_string_value(note)));
    return explanation;
}

static Explanation ask_child(Arena *arena, const Specimen *old, const Specimen *new, const ExplainRequest *request)
{
    Message reply = {0};
    int ends[2] = {-1, -1};
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? process_fork(0) : -1;

    if (child == 0)
        _exit(!confine(arena, new, ends[1]) || !answer(arena, old, new, request));
    close(ends[1]);
    bool has_answered = child > 0 && message_read(ends[0], &reply);
    close(ends[0]);
    int status = child > 0 ? process_wait(child) : 0;
    Explanation explanation = read_answer(arena, reply.head);
    if (!has_answered)
        VEC_PUSH(arena, explanation.notes,
                 WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM
                     ? arena_printf(arena, "It could not be explained in %.3g s.", request->seconds)
                     : arena_printf(arena, "It could not be explained: the simulator %s.",
                                    child > 0 ? process_describe_end(status).text : "could not be started"));
    explanation.is_cut_short = !has_answered;
    message_clear(&reply);
    return explanation;
}

/* The built-in file of the GPU that a result was timed on or estimated for, or NULL. */
static const char *device_text_of(const json_t *result)
{
    return device_built_in_text(json_get_text(json_object_get(result, "counters"), "device")
                                    ?: json_get_string(result, "device"));
}

Explanation explain(Arena *arena, const ExplainRequest *request)
{
    Specimen old = {0}, new;
    Lab lab;

    lab_open(&lab, request->client, NULL, NULL);
    lab.plan.options = (JobOptions){.device_file = request->device_file ?: device_text_of(request->new),
                                    .timeout_seconds = request->seconds / 3};
    if (request->old)
        specimen_open(&lab, request->old, request->suites, &old);
    specimen_open(&lab, request->new, request->suites, &new);
    Explanation explanation = ask_child(arena, request->old ? &old : NULL, &new, request);
    explanation.is_cut_short |= old.is_withheld || new.is_withheld;
    specimen_close(&old);
    specimen_close(&new);
    lab_close(&lab);
    return explanation;
}
