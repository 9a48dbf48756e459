#include "coordinator/leases.h"

#include "common/net/protocol.h"
#include "results/store/queue.h"

bool leases_are_open(const Queue *queue)
{
    const Run *run = queue->run;

    return !run->stop_message && !queue->given_up &&
           (run->state == RUN_RUNNING || (run->state == RUN_PROBING && (queue->probe || run->is_search)));
}

static bool goes_before(const Queue *a, const Queue *b)
{
    if (a->run->priority != b->run->priority)
        return a->run->priority > b->run->priority;
    if (a->run->leased_tasks != b->run->leased_tasks)
        return a->run->leased_tasks < b->run->leased_tasks;
    if (a->run != b->run)
        return a->run->last_turn < b->run->last_turn;
    if (a->run->state == RUN_PROBING && a->probe != b->probe)
        return a->probe;
    /* Within a run, an agent takes first what fewest others can do. */
    return a->needs.on > b->needs.on;
}

Queue *leases_choose(const Schedule *schedule, const Offer *offer)
{
    Queue *best = NULL;

    VEC_FOR_EACH (run, schedule->runs)
        VEC_FOR_EACH (queue, (*run)->queues)
            if ((*queue)->waiting > 0 && leases_are_open(*queue) && (!best || goes_before(*queue, best)) &&
                offer_meets(offer, &(*queue)->needs))
                best = *queue;
    return best;
}

void leases_add(Schedule *schedule, Lease lease)
{
    lease.queue->waiting--;
    lease.queue->leased++;
    lease.queue->run->leased_tasks += lease.tasks;
    VEC_PUSH(NULL, schedule->leases, lease);
}

static void remove_lease(Schedule *schedule, Lease *lease)
{
    lease->queue->leased--;
    lease->queue->run->leased_tasks -= lease->tasks;
    *lease = schedule->leases.items[--schedule->leases.count];
}

bool leases_grant(Schedule *schedule, Queue *queue, const Session *session, const char *holder, Message *message)
{
    int64_t job = queue_next_job(schedule->db, queue->id);

    if (!job)
        return false;
    json_t *positions = queue_job_contents(schedule->db, job, &message->body);
    queue_lease(schedule->db, job, holder);
    leases_add(schedule, (Lease){job, (int64_t)json_array_size(positions), queue, session, 0});
    queue->run->last_turn = ++schedule->turns;
    message->head =
        protocol_head(MESSAGE_JOB, "{sIssso}", "job", (json_int_t)job, "key", queue->run->key, "positions", positions);
    if (queue->needs.on == TARGET_GPU) {
        json_set_text(message->head, "model", queue->needs.model);
        json_set_int(message->head, "sm_count", queue->needs.sm_count);
    }
    return true;
}

Lease *leases_find(const Schedule *schedule, int64_t job)
{
    VEC_FOR_EACH (lease, schedule->leases)
        if (lease->job == job)
            return lease;
    return NULL;
}

bool leases_reclaim(Schedule *schedule, int64_t job, const Session *session, const char *holder)
{
    json_t *row = queue_job(schedule->db, job);
    Queue *queue = schedule_find_queue(schedule, json_get_int(row, "queue"));
    Lease *lease = leases_find(schedule, job);
    bool granted = queue && leases_are_open(queue) && text_equal(json_get_text(row, "holder"), holder) &&
                   (!lease || !lease->session || lease->session == session);

    if (granted && lease) {
        lease->session = session;
    } else if (granted) {
        queue_lease(schedule->db, job, holder);
        leases_add(schedule, (Lease){job, queue_task_count(schedule->db, job), queue, session, 0});
    }
    json_decref(row);
    return granted;
}

void leases_release(Schedule *schedule, Lease *lease)
{
    queue_release(schedule->db, lease->job);
    lease->queue->waiting++;
    remove_lease(schedule, lease);
}

void leases_count_task(Schedule *schedule, int64_t job, bool was_last)
{
    Lease *lease = leases_find(schedule, job);

    if (!lease)
        return;
    lease->tasks--;
    lease->queue->run->leased_tasks--;
    if (was_last)
        remove_lease(schedule, lease);
}
