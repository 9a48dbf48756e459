#include "agent/health.h"

#include "common/base/clock.h"
#include "common/base/log.h"

#include <math.h>

/* A rest is a second at first, and doubles with each failure in a row up to these. */
#define LONGEST_BUSY_REST_SECONDS 4.0
#define LONGEST_REST_SECONDS 300.0
#define LONGEST_LISTING_REST_SECONDS 15.0

static double rest_seconds(unsigned failures, double longest)
{
    return fmin(exp2(failures), longest);
}

void health_set_aside(Agent *agent, Lane *lane, const char *problem, bool is_busy)
{
    GpuOffer *gpu = lane->gpu;

    if (!text_equal(gpu->problem, problem)) {
        log_warning("the %s (%s) is set aside, and will be tried again: %s", gpu->name, gpu->uuid, problem);
        error_system(&lane->problem, "%s", problem);
        gpu->problem = lane->problem.text;
        gpu->is_busy = is_busy;
        gpu->out_of_service = agent->offer_changed = true;
    }
    lane->retry_at =
        clock_seconds() + rest_seconds(lane->failures++, is_busy ? LONGEST_BUSY_REST_SECONDS : LONGEST_REST_SECONDS);
    VEC_FOR_EACH (job, agent->jobs)
        if ((*job)->lane == lane)
            (*job)->needs_release = (*job)->lost_its_gpu = true;
}

bool health_is_due(const Lane *lane)
{
    return lane->gpu && lane->gpu->out_of_service && !lane->worker.pid && clock_seconds() >= lane->retry_at;
}

/* Its failures still count until it has finished a variant: a GPU with bad memory may well pass this test. */
void health_restore(Agent *agent, Lane *lane)
{
    GpuOffer *gpu = lane->gpu;

    if (!gpu->out_of_service)
        return;
    log_info("the %s (%s) is back in service", gpu->name, gpu->uuid);
    gpu->problem = NULL;
    gpu->out_of_service = gpu->is_busy = false;
    agent->offer_changed = true;
}

static bool has_silent_gpu(const Offer *offer)
{
    VEC_FOR_EACH (gpu, offer->gpus)
        if (!gpu_is_known(gpu))
            return true;
    return false;
}

static bool take_listing(Agent *agent, const json_t *gpus)
{
    Lookout *lookout = &agent->lookout;
    Hash listing = json_is_array(gpus) ? json_hash(gpus) : lookout->last_listing;

    if (text_equal(listing.hex, lookout->last_listing.hex))
        return false;
    lookout->last_listing = listing;
    inventory_add_gpus(agent->arena, gpus, &agent->inventory.offer);
    return agent->offer_changed = true;
}

/* A process whose driver failed to start stays so, and each look therefore takes a new one. */
bool health_look_for_gpus(Agent *agent)
{
    Lookout *lookout = &agent->lookout;
    Message reply = {0};
    Error unused;

    if (agent->config->is_private || !has_silent_gpu(&agent->inventory.offer))
        return false;
    if (!lookout->lister.pid && clock_seconds() >= lookout->next_at) {
        lookout->next_at = clock_seconds() + rest_seconds(lookout->looks++, LONGEST_LISTING_REST_SECONDS);
        inventory_ask_for_gpus(&lookout->lister, &unused);
    }
    if (worker_poll(&lookout->lister, &reply, &unused) == WORKER_QUIET)
        return false;
    worker_stop(&lookout->lister);
    bool changed = take_listing(agent, json_object_get(reply.head, "gpus"));
    message_clear(&reply);
    return changed;
}
