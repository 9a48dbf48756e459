#include "coordinator/waiting.h"

#include "common/base/log.h"

#include <inttypes.h>
#include <math.h>

/* No other agent will ever join a local run, so only a GPU that another program has is worth a longer wait. */
#define LOCAL_WAIT_SECONDS 3.0

enum { MOST_EXPLAINED_BYTES = 1000 };

static bool awaits_busy_gpu(const Coordinator *coordinator, const Queue *queue)
{
    VEC_FOR_EACH (session, coordinator->sessions)
        VEC_FOR_EACH (gpu, (*session)->offer.gpus)
            if (gpu->is_busy && gpu_is_suited(gpu, &queue->needs))
                return true;
    return false;
}

static double patience_seconds(const Coordinator *coordinator, const Queue *queue)
{
    return coordinator->config.is_private && !awaits_busy_gpu(coordinator, queue)
               ? fmin(queue->run->wait_seconds, LOCAL_WAIT_SECONDS)
               : queue->run->wait_seconds;
}

double waiting_seconds_left(const Coordinator *coordinator, const Queue *queue)
{
    return queue->unserved_since
               ? fmax(queue->unserved_since + patience_seconds(coordinator, queue) - coordinator->now, 0)
               : NAN;
}

void waiting_describe(const Coordinator *coordinator, const Queue *queue, Text *text)
{
    Text problems = {0};

    needs_describe(&queue->needs, text);
    VEC_FOR_EACH (session, coordinator->sessions)
        if (queue->unserved_since && problems.length < MOST_EXPLAINED_BYTES)
            offer_explain(&(*session)->offer, &queue->needs, &problems);
    if (problems.length)
        text_printf(text, " (%s)", problems.data);
    text_free(&problems);
}

void waiting_watch(Coordinator *coordinator, Queue *queue)
{
    Run *run = queue->run;
    bool served = run->state == RUN_OPEN || queue->waiting == 0;
    Text why = {0};

    VEC_FOR_EACH (session, coordinator->sessions)
        served = served || offer_meets(&(*session)->offer, &queue->needs);
    /* A GPU that comes back only to fail again does not start the wait anew. */
    queue->unserved_since = served ? 0 : queue->unserved_since ?: queue->set_back_at ?: coordinator->now;
    /* A lease that is still out after a restart has an agent on its way back. */
    if (served || queue->given_up || queue->leased || waiting_seconds_left(coordinator, queue) > 0)
        return;
    text_printf(&why, "it waited %g s for ", patience_seconds(coordinator, queue));
    waiting_describe(coordinator, queue, &why);
    queue->given_up = text_finish(&why, run->arena);
    log_info("run %" PRId64 " gives up on %" PRId64 " jobs: %s", run->id, queue->waiting, queue->given_up);
}
