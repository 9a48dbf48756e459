#include "agent/timings.h"

#include "agent/run/outcome.h"

#include <math.h>

enum { MOST_TIMINGS = 20000 };

static const char *const shared_fields[] = {"time_us",   "time_from",    "samples_us",       "counters",
                                            "disturbed", "sm_clock_mhz", "memory_clock_mhz", "power_limit_w",
                                            "throttled", "rates"};

/* Takes `detail`. */
static Hash key_of(const Lane *lane, const Job *job, json_t *detail)
{
    json_t *parts = json_pack("[sso]", job->run_key, lane->gpu ? lane->gpu->uuid : "sim", detail);
    Hash key = json_hash(parts);

    json_decref(parts);
    return key;
}

/* The simulator's estimate comes from the PTX, so there that must be the same too. */
static Hash key_of_code(const Lane *lane, const Task *task)
{
    json_t *variant = record_encode(&variant_record, &task->variant);
    Hash key =
        key_of(lane, task->job,
               json_pack("[s?s?sO?O?]", task->build.code_hash, lane->gpu ? NULL : task->build.ptx_hash,
                         task->build.symbol, json_object_get(variant, "launch"), json_object_get(variant, "full")));

    json_decref(variant);
    return key;
}

static bool applies(const Task *task)
{
    return task->job->options.times_code_once && task->build.code_hash;
}

const json_t *timings_find(const Agent *agent, const Lane *lane, const Task *task)
{
    return applies(task) ? json_object_get(agent->timings, key_of_code(lane, task).hex) : NULL;
}

double timings_fastest(const Agent *agent, const Lane *lane, const Job *job)
{
    return job->options.stops_early
               ? json_number_value(json_object_get(agent->timings, key_of(lane, job, json_null()).hex))
               : 0;
}

static void copy_time(json_t *to, const json_t *from)
{
    for (size_t i = 0; i < COUNT_OF(shared_fields); i++)
        if (json_object_get(from, shared_fields[i]))
            json_object_set(to, shared_fields[i], json_object_get(from, shared_fields[i]));
}

static void keep(Agent *agent, const Lane *lane, const Task *task, const json_t *outcome)
{
    double time_us = json_get_figure(outcome, "time_us"), fastest_us = timings_fastest(agent, lane, task->job);

    agent->timings = agent->timings ? agent->timings : json_object();
    if (applies(task)) {
        json_t *timing = json_pack("{ss}", "variant", task->variant.id);
        copy_time(timing, outcome);
        json_object_set_new(agent->timings, key_of_code(lane, task).hex, timing);
    }
    json_set_figure(agent->timings, key_of(lane, task->job, json_null()).hex,
                    fastest_us ? fmin(time_us, fastest_us) : time_us);
}

void timings_share(Agent *agent, const Lane *lane, const Task *task, json_t *outcome)
{
    Status status = outcome_status(outcome);

    if (!task->job->options.times_code_once || (status != STATUS_PASS && status != STATUS_UNCHECKED))
        return;
    const json_t *known = timings_find(agent, lane, task);
    if (!isnan(json_get_figure(outcome, "time_us"))) {
        if (!known && !json_get_bool(outcome, "disturbed") && !json_get_bool(outcome, "throttled"))
            keep(agent, lane, task, outcome);
    } else if (known) {
        copy_time(outcome, known);
        if (!text_equal(json_get_text(known, "variant"), task->variant.id))
            outcome_remark(outcome, "not timed: it has the code and launch of variant %s, whose time this is",
                           json_get_string(known, "variant"));
    }
}

void timings_trim(Agent *agent)
{
    VEC_FOR_EACH (lane, agent->lanes)
        if (lane->task)
            return;
    if (json_object_size(agent->timings) > MOST_TIMINGS)
        json_object_clear(agent->timings);
}
