#include "coordinator/intake.h"

#include "results/store/queue.h"

static bool lacks(Db *db, const char *hash)
{
    return hash && !store_has_artefact(db, hash);
}

/* Checked, so that no agent can plant other code under a hash that honest results will name. */
static bool keep(Db *db, const char *hash, Text bytes)
{
    if (!lacks(db, hash))
        return true;
    if (!text_equal(hash, hash_bytes(bytes.data, bytes.length).hex))
        return false;
    store_add_artefact(db, hash, &bytes);
    return true;
}

static Intake take_code(Db *db, const Message *message, const json_t *result)
{
    const char *ptx_hash = json_get_text(result, "ptx_hash"), *cubin_hash = json_get_text(result, "cubin_hash");
    uint64_t ptx_bytes = (uint64_t)json_get_int(message->head, "ptx_bytes");
    const Text *body = &message->body;

    if (!body->length)
        return lacks(db, ptx_hash) || lacks(db, cubin_hash) ? INTAKE_NEEDS_CODE : INTAKE_STORED;
    return ptx_bytes < body->length && keep(db, ptx_hash, (Text){.data = body->data, .length = ptx_bytes}) &&
                   keep(db, cubin_hash,
                        (Text){.data = body->data + ptx_bytes + 1, .length = body->length - ptx_bytes - 1})
               ? INTAKE_STORED
               : INTAKE_MALFORMED;
}

Intake intake_result(Schedule *schedule, const char *agent, Message *message)
{
    int64_t job = json_get_int(message->head, "job"), position = json_get_int(message->head, "position");
    json_t *result = json_object_get(message->head, "result");
    Status status;

    if (!status_parse(json_get_text(result, "status"), &status))
        return INTAKE_MALFORMED;
    json_t *task = queue_task(schedule->db, job, position);
    const Queue *queue = schedule_find_queue(schedule, json_get_int(task, "queue"));
    /* The key tells this job from one with the same number in a database that has since been replaced. */
    Intake intake = !queue || !text_equal(queue->run->key, json_get_text(message->head, "key")) ? INTAKE_NOT_WANTED
                    : !text_equal(json_get_text(task, "holder"), agent)                         ? INTAKE_NOT_HOLDER
                                                                        : take_code(schedule->db, message, result);
    if (intake == INTAKE_STORED) {
        json_set_text(result, "agent", agent);
        schedule_record(schedule, job, position, task, result);
    }
    json_decref(task);
    return intake;
}
