/* Feeds damaged messages to the wire decoder, and through it to a real coordinator and to an agent's job reader.
 * The sanitizers judge memory; the test asserts that no message can make a write fail or a result count twice.
 * KFARM_FUZZ_ROUNDS makes it longer. */
#include "agent/work.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/net/protocol.h"
#include "coordinator/api/api.h"
#include "coordinator/sessions.h"
#include "plan/suite/plan.h"
#include "tests/unit.h"

enum { DEFAULT_ROUNDS = 1500, ROUNDS_PER_RUN = 300 };

typedef struct {
    Arena *arena;
    Coordinator *coordinator;
    Plan plan;
    Peer peer;
    uint64_t seed;
    json_t *job; /* the last that the coordinator sent, head and body in one */
    int64_t run;
    size_t decoded, jobs_read;
} Fuzz;

static size_t below(Fuzz *fuzz, size_t count)
{
    return hash_mix(fuzz->seed += HASH_STEP) % MAX(count, 1);
}

static json_t *odd_value(Fuzz *fuzz)
{
    static const char *const values[] = {"null",
                                         "true",
                                         "0",
                                         "1",
                                         "-1",
                                         "4294967296",
                                         "9223372036854775807",
                                         "-9223372036854775808",
                                         "1e308",
                                         "\"\"",
                                         "\"pass\"",
                                         "\"../..\"",
                                         "\"%s%n\"",
                                         "[]",
                                         "[[null]]",
                                         "{}",
                                         "{\"name\": 3}"};

    return json_loads(values[below(fuzz, COUNT_OF(values))], JSON_DECODE_ANY, NULL);
}

/* Replaces or removes one value, at any depth. */
static void damage_tree(Fuzz *fuzz, json_t *node)
{
    size_t index = below(fuzz, json_array_size(node) + json_object_size(node));
    void *entry = json_object_iter(node);

    for (size_t i = 0; entry && i < index; i++)
        entry = json_object_iter_next(node, entry);
    json_t *child = entry ? json_object_iter_value(entry) : json_array_get(node, index);
    if (json_array_size(child) + json_object_size(child) && below(fuzz, 4))
        damage_tree(fuzz, child);
    else if (!entry)
        json_array_set_new(node, index, odd_value(fuzz));
    else if (below(fuzz, 4))
        json_object_iter_set_new(node, entry, odd_value(fuzz));
    else
        json_object_del(node, json_object_iter_key(entry));
}

/* Takes `head`. Half stay whole, so that the session gets somewhere. */
static bool transmit(Fuzz *fuzz, json_t *head, Message *message)
{
    size_t kind = below(fuzz, 8);
    Text encoded = {0};
    Error err;

    if (kind < 3)
        damage_tree(fuzz, head);
    message_encode(head, below(fuzz, 8) ? NULL : &(Text){"ptx\0cubin", 9, 0}, &encoded);
    json_decref(head);
    size_t size = kind == 3 && below(fuzz, 2) ? below(fuzz, encoded.length) : encoded.length;
    if (kind == 3)
        encoded.data[below(fuzz, below(fuzz, 2) ? 4 : size)] = (char)below(fuzz, 256);
    /* Of the exact size, so that ASan sees any read past it. */
    void *bytes = memcpy(memory_new(size, 1), encoded.data, size);
    bool ok = message_decode(bytes, size, message, &err);
    free(bytes);
    text_free(&encoded);
    fuzz->decoded += ok;
    return ok;
}

static json_t *agents_message(Fuzz *fuzz)
{
    const json_t *positions = json_object_get(fuzz->job, "positions");
    json_int_t job = json_get_int(fuzz->job, "job");
    size_t kind = fuzz->coordinator->sessions.count ? below(fuzz, 2 * MESSAGE_WELCOME) : MESSAGE_HELLO;

    if (kind == MESSAGE_HELLO || kind == MESSAGE_OFFER)
        return protocol_head(kind, "{sisss[I]s{sssbs[{ssss}]s[{ss}]}}", "protocol", PROTOCOL_VERSION, "instance", "i",
                             "jobs", job, "offer", "host", "h", "simulates", true, "gpus", "name", "g", "arch", "sm_90",
                             "toolchains", "name", "none");
    if (kind < MESSAGE_WELCOME && kind != MESSAGE_RESULT)
        return protocol_head(kind, "{sIsisssi}", "job", job, "variants", 1, "hash", hash_string("").hex, "offset", 0);
    return protocol_head(MESSAGE_RESULT, "{sIsssIsis{sssis[f]s{ss}so}}", "job", job, "key",
                         json_get_string(fuzz->job, "key"), "position",
                         json_integer_value(json_array_get(positions, below(fuzz, json_array_size(positions)))),
                         "ptx_bytes", 3, "result", "status", "pass", "registers", 32, "samples_us", 1.5, "fault",
                         "kind", "race", "ptx_hash", json_text(below(fuzz, 4) ? NULL : hash_string("ptx").hex));
}

static json_t *post(Fuzz *fuzz, const char *path, json_t *body)
{
    json_t *answer = NULL;

    assert_int_equal(
        api_handle(fuzz->coordinator, &(ApiRequest){.method = "POST", .path = path, .json = body}, &answer), 200);
    json_decref(body);
    return answer;
}

static bool add_job(void *context, json_t *job, Error *err)
{
    Fuzz *fuzz = context;
    int64_t first = schedule_find_run(&fuzz->coordinator->schedule, fuzz->run)->counts.jobs;

    (void)err;
    json_decref(post(fuzz, "runs/latest/jobs", json_pack("{sIs[o]}", "first", (json_int_t)first, "jobs", job)));
    return true;
}

static void submit_run(Fuzz *fuzz)
{
    json_t *answer = post(fuzz, "runs", json_pack("{ssss}", "key", hash_random().hex, "kind", "run"));
    Error err;

    fuzz->run = json_get_int(answer, "run");
    json_decref(answer);
    assert_true(plan_emit(&fuzz->plan, add_job, fuzz, &err));
    json_decref(post(fuzz, "runs/latest/start", NULL));
}

static void play_round(Fuzz *fuzz)
{
    Coordinator *coordinator = fuzz->coordinator;
    Message message;
    Error err;

    if (transmit(fuzz, agents_message(fuzz), &message))
        sessions_receive(coordinator, &fuzz->peer, &message);
    message_clear(&message);
    schedule_settle(&coordinator->schedule);
    sessions_dispatch(coordinator);
    VEC_FOR_EACH (reply, coordinator->replies) {
        assert_true(message_decode(reply->encoded.data, reply->encoded.length, &message, &err));
        if (protocol_kind(message.head) == MESSAGE_JOB) {
            json_decref(fuzz->job);
            fuzz->job = json_loads(message.body.data, 0, NULL);
            assert_int_equal(json_object_update(fuzz->job, message.head), 0);
        }
        message_clear(&message);
    }
    sessions_flush(coordinator, false);
    assert_true(coordinator_commit(coordinator, &err));
    if (!fuzz->job || !transmit(fuzz, json_deep_copy(fuzz->job), &message))
        return;
    text_free(&message.body);
    json_write(&message.body, message.head);
    Job *job = job_new(&message, coordinator->config.dir, &err);
    fuzz->jobs_read += job != NULL;
    if (job)
        job_free(job);
    message_clear(&message);
}

static void set_up(Fuzz *fuzz, const char *folder)
{
    static const char *suite = "suites/starter/suite.yaml";
    CoordinatorConfig config = {.dir = folder, .db = ":memory:", .listen = "tcp://127.0.0.1:*", .lease_seconds = 30};
    Text join = {0};
    Error err;

    fuzz->coordinator = coordinator_open(&config, &err);
    assert_true(fuzz->coordinator && coordinator_invite(fuzz->coordinator, "a", &join, &err));
    text_free(&join);
    assert_true(file_read(arena_printf(fuzz->arena, "%s/agents/a", folder), KEY_DIGITS + 1, &join, &err));
    memcpy(fuzz->peer.key.hex, text_finish(&join, fuzz->arena), KEY_DIGITS);
    fuzz->plan = (Plan){.inputs = inputs_new(folder), .options.timeout_seconds = 1};
    VEC_PUSH(fuzz->arena, fuzz->plan.targets, (Needs){.on = TARGET_SIM, .arch = "sm_90"});
    assert_true(plan_load(fuzz->arena, (Strings){&suite, 1, 0}, &(Selection){0}, &fuzz->plan.suites, &err));
}

TEST(no_message_harms_either_side)
{
    const char *asked = getenv("KFARM_FUZZ_ROUNDS");
    size_t rounds = asked ? strtoul(asked, NULL, 10) : DEFAULT_ROUNDS;
    Fuzz fuzz = {.arena = arena_new()};
    Error err;
    const char *folder = folder_make_temporary(fuzz.arena, &err);

    log_set_style(LOG_QUIET);
    set_up(&fuzz, folder);
    for (size_t round = 0; round < rounds; round++) {
        if (round % ROUNDS_PER_RUN == 0)
            submit_run(&fuzz);
        play_round(&fuzz);
    }
    Db *db = fuzz.coordinator->db;
    int64_t stored = db_number(db, "SELECT count(*) FROM result", "");
    assert_true(stored > 0 && fuzz.decoded > rounds && fuzz.decoded < 2 * rounds && fuzz.jobs_read > rounds / 4);
    assert_int_equal(stored, db_number(db, "SELECT sum(done) FROM run", ""));
    assert_int_equal(db_number(db, "SELECT sum(total - done) FROM run", ""),
                     db_number(db, "SELECT count(*) FROM owed WHERE position >= 0", ""));
    json_decref(fuzz.job);
    inputs_free(fuzz.plan.inputs);
    coordinator_close(fuzz.coordinator);
    folder_remove(folder);
    arena_free(fuzz.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_message_harms_either_side)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
