/* The coordinator under load, on loopback. Usage: build/bench/farm KFARM [QUEUED_JOBS]
 *
 * Rate: 200 connections each send a result, wait for its acknowledgement, and send the next. They do so to a real
 * coordinator, from which they must also pull the jobs, and to a bare loop that only commits what it gets in groups
 * and then acknowledges it. The two take turns; the ratio is the median of those of each pair of turns.
 * Scale: the coordinator's peak memory, and the time of `kfarm status`, with a million jobs queued. */
#include "common/base/clock.h"
#include "common/base/embed.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/statistics.h"
#include "common/net/http.h"
#include "common/net/join.h"
#include "common/net/protocol.h"
#include "plan/suite/plan.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

EMBED_FILE(result_from_an_h100, "bench/farm_result.json");

enum { CONNECTIONS = 200, RESULTS = 20000, TURNS = 7, BATCH_JOBS = 2000, STATUS_CALLS = 21 };

typedef struct {
    Arena *arena;
    const char *kfarm, *folder, *url, *token;
    Join join;
    json_t *job; /* a real one, of eight variants */
    Http *http;
} Bench;

typedef struct {
    const Join *join;
    bool bare;
    pthread_barrier_t ready;
    atomic_int next_instance, acknowledged;
    double ended_at;
} Load;

static Error err;

static void require(bool ok)
{
    if (!ok) {
        fprintf(stderr, "bench/farm: %s\n", err.text);
        exit(1);
    }
}

static void send_head(Wire *wire, const Peer *to, json_t *head)
{
    Text encoded = {0};

    message_encode(head, NULL, &encoded);
    wire_send(wire, to, &encoded);
    text_free(&encoded);
    json_decref(head);
}

/* NULL once the load is complete. */
static json_t *await(Load *load, Wire *wire)
{
    Message message;

    while (wire_receive(wire, NULL, &message) != WIRE_MESSAGE) {
        if (load->acknowledged >= RESULTS)
            return NULL;
        wire_wait(wire, NULL, 0, 0.5);
    }
    text_free(&message.body);
    return message.head;
}

static json_t *typical_result(void)
{
    json_t *result = json_loads(result_from_an_h100, 0, NULL);

    require(result);
    return result;
}

static bool answer_task(Load *load, Wire *wire, const json_t *job, const json_t *position, json_t *result)
{
    send_head(wire, NULL,
              protocol_head(MESSAGE_RESULT, "{sIsssIsO}", "job", (json_int_t)json_get_int(job, "job"), "key",
                            json_get_string(job, "key"), "position", json_integer_value(position), "result", result));
    json_t *ack = await(load, wire);
    if (protocol_kind(ack) == MESSAGE_ACK && ++load->acknowledged == RESULTS)
        load->ended_at = clock_seconds();
    json_decref(ack);
    return ack && load->acknowledged < RESULTS;
}

static void *play_agent(void *context)
{
    Load *load = context;
    Wire *wire = wire_connect(load->join->coordinator, load->join->coordinator_key, load->join->secret_key, &err);
    json_t *result = typical_result();

    require(wire);
    send_head(wire, NULL,
              protocol_head(MESSAGE_HELLO, "{sisos{sssbs[{ss}]}}", "protocol", PROTOCOL_VERSION, "instance",
                            json_sprintf("%d", load->next_instance++), "offer", "host", "bench", "simulates", true,
                            "toolchains", "name", "none"));
    json_decref(await(load, wire));
    pthread_barrier_wait(&load->ready);
    for (bool more = true; more && load->bare;)
        more = answer_task(load, wire, NULL, NULL, result);
    while (!load->bare && load->acknowledged < RESULTS) {
        send_head(wire, NULL, protocol_head(MESSAGE_PULL, "{si}", "variants", 1));
        json_t *job = await(load, wire);
        JSON_FOR_EACH (position, json_object_get(job, "positions"))
            answer_task(load, wire, job, position, result);
        json_decref(job);
    }
    send_head(wire, NULL, protocol_head(MESSAGE_BYE, "{}"));
    json_decref(result);
    wire_free(wire, 1000);
    return NULL;
}

static double results_per_second(const Join *join, bool bare)
{
    Load load = {.join = join, .bare = bare};
    pthread_t threads[CONNECTIONS];

    pthread_barrier_init(&load.ready, NULL, CONNECTIONS + 1);
    for (int i = 0; i < CONNECTIONS; i++)
        pthread_create(&threads[i], NULL, play_agent, &load);
    pthread_barrier_wait(&load.ready);
    double start = clock_seconds();
    for (int i = 0; i < CONNECTIONS; i++)
        pthread_join(threads[i], NULL);
    return RESULTS / (load.ended_at - start);
}

static bool admit_all(void *context, const Key *key, const char *address)
{
    (void)context, (void)key, (void)address;
    return true;
}

/* It reads nothing of a message: one row for each, one commit for all that are there. */
static void run_bare_loop(Wire *wire, const char *path)
{
    static Peer peers[2 * CONNECTIONS];
    sqlite3 *db;
    sqlite3_stmt *insert;
    Text ack = {0}, frame = {0};

    message_encode(protocol_head(MESSAGE_ACK, "{}"), NULL, &ack);
    sqlite3_open(path, &db);
    sqlite3_exec(db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE result (message BLOB)", NULL,
                 NULL, NULL);
    sqlite3_prepare_v2(db, "INSERT INTO result VALUES (?)", -1, &insert, NULL);
    for (size_t count = 0;; count = 0) {
        wire_wait(wire, NULL, 0, 1);
        sqlite3_exec(db, "BEGIN", NULL, NULL, NULL);
        for (; count < COUNT_OF(peers) && wire_receive_frame(wire, &peers[count], &frame) == WIRE_MESSAGE; count++) {
            sqlite3_bind_blob(insert, 1, frame.data, (int)frame.length, SQLITE_STATIC);
            require(sqlite3_step(insert) == SQLITE_DONE);
            sqlite3_reset(insert);
        }
        require(sqlite3_exec(db, "COMMIT", NULL, NULL, NULL) == SQLITE_OK);
        for (size_t i = 0; i < count; i++)
            wire_send(wire, &peers[i], &ack);
    }
}

static pid_t start_bare_loop(Bench *bench, Join *join)
{
    KeyPair keys = wire_new_keys();
    char *endpoint = arena_alloc(bench->arena, 256, 1);
    int ends[2];

    require(pipe(ends) == 0);
    pid_t pid = process_fork(0);
    if (pid == 0) {
        Wire *wire = wire_listen("tcp://127.0.0.1:*", keys.secret_key, admit_all, NULL, &err);
        require(wire && file_write_all(ends[1], wire_endpoint(wire), strlen(wire_endpoint(wire))));
        run_bare_loop(wire, arena_printf(bench->arena, "%s/bare.db", bench->folder));
    }
    require(read(ends[0], endpoint, 255) > 0);
    *join = (Join){"bench", endpoint, keys.public_key, wire_new_keys().secret_key};
    return pid;
}

static const char *read_line(Bench *bench, const char *name)
{
    const char *path = arena_printf(bench->arena, "%s/%s", bench->folder, name);
    Text contents = {0};

    for (int tries = 0; !file_read(path, 4096, &contents, &err); tries++)
        require(tries < 1000 && usleep(10000) == 0);
    return arena_copy(bench->arena, contents.data, strcspn(contents.data, "\n"));
}

static double run_kfarm(const char *const *argv)
{
    double start = clock_seconds();
    Text output = {0};
    int status = 0;

    require(process_run(argv, &output, &status, &err) &&
            (status == 0 || error_system(&err, "%s", text_string(&output))));
    text_free(&output);
    return clock_seconds() - start;
}

static pid_t start_coordinator(Bench *bench)
{
    const char *join = arena_printf(bench->arena, "%s/join.yaml", bench->folder);
    const char *argv[] = {"kfarm",  "coordinator", "--dir", bench->folder, "--listen", "tcp://127.0.0.1:*",
                          "--http", "127.0.0.1:0", NULL};
    pid_t pid = process_start(
        &(ProcessSpec){.program = bench->kfarm, .argv = argv, .output = open("/dev/null", O_WRONLY)}, &err);

    require(pid > 0);
    bench->url = read_line(bench, "url");
    bench->token = read_line(bench, "token");
    run_kfarm((const char *[]){bench->kfarm, "invite", "bench", "--dir", bench->folder, "-o", join, NULL});
    require(join_load(bench->arena, join, &bench->join, &err));
    return pid;
}

static void post(Bench *bench, const char *path, json_t *json)
{
    Text body = {0}, answer = {0};
    long status = 0;

    json_write(&body, json);
    json_decref(json);
    HttpRequest request = {.method = "POST",
                           .url = arena_printf(bench->arena, "%s/api/v1/%s", bench->url, path),
                           .token = bench->token,
                           .body = &body,
                           .limit = 1 << 20};
    require(http_request(bench->http, &request, &status, &answer, &err) &&
            (status == 200 || error_system(&err, "%s", answer.data)));
    text_free(&body);
    text_free(&answer);
}

static void submit(Bench *bench, int jobs, int tasks_each)
{
    post(bench, "runs", json_pack("{ssss}", "key", hash_random().hex, "kind", "run"));
    for (int first = 0; first < jobs; first += BATCH_JOBS / tasks_each) {
        json_t *batch = json_array();
        for (int j = first; j < MIN(jobs, first + BATCH_JOBS / tasks_each); j++) {
            json_t *job = json_copy(bench->job), *tasks = json_array();
            for (int t = 0; t < tasks_each; t++) {
                json_array_append_new(tasks,
                                      json_copy(json_array_get(json_object_get(bench->job, "tasks"), (size_t)t)));
                json_set_int(json_array_get(tasks, (size_t)t), "position", j * tasks_each + t);
            }
            json_object_set_new(job, "tasks", tasks);
            json_array_append_new(batch, job);
        }
        post(bench, "runs/latest/jobs", json_pack("{siso}", "first", first, "jobs", batch));
    }
    post(bench, "runs/latest/start", json_object());
}

static bool keep_job(void *context, json_t *job, Error *unused)
{
    (void)unused;
    *(json_t **)context = job;
    return true;
}

/* The last job of the plan is the real one; the probes come first. */
static json_t *plan_job(Bench *bench)
{
    static const char *suite = "suites/starter/suite.yaml";
    Plan plan = {.inputs = inputs_new(bench->folder), .options.timeout_seconds = 60};
    json_t *job = NULL;

    VEC_PUSH(bench->arena, plan.targets, (Needs){.on = TARGET_GPU, .arch = "sm_90"});
    require(plan_load(bench->arena, (Strings){&suite, 1, 0}, &(Selection){0}, &plan.suites, &err) &&
            plan_emit(&plan, keep_job, &job, &err));
    json_set_int(json_object_get(job, "needs"), "on", TARGET_SIM);
    return job;
}

static double processor_us(pid_t pid)
{
    struct timespec used;
    clockid_t clock;

    require(clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0);
    return 1e6 * (double)used.tv_sec + 1e-3 * (double)used.tv_nsec;
}

/* Gives the rate. The processor times say more than that does on a busy machine. */
static double take_turn(const Join *join, pid_t server, bool bare)
{
    double server_us = processor_us(server), own_us = processor_us(0), rate = results_per_second(join, bare);

    printf("%-12s %6.0f results a second; processor us for each: %4.0f in it, %4.0f in the agents\n",
           bare ? "bare loop" : "coordinator", rate, (processor_us(server) - server_us) / RESULTS,
           (processor_us(0) - own_us) / RESULTS);
    return rate;
}

static void measure_rate(Bench *bench, const Join *bare, pid_t bare_loop, pid_t coordinator)
{
    double bare_rates[TURNS], rates[TURNS], ratios[TURNS];
    int tasks_each = (int)json_array_size(json_object_get(bench->job, "tasks"));

    for (int turn = 0; turn < TURNS; turn++) {
        submit(bench, RESULTS / tasks_each, tasks_each);
        bare_rates[turn] = take_turn(bare, bare_loop, true);
        rates[turn] = take_turn(&bench->join, coordinator, false);
        ratios[turn] = rates[turn] / bare_rates[turn];
    }
    double bare_rate = statistics_quantile(bare_rates, TURNS, 0.5), rate = statistics_quantile(rates, TURNS, 0.5);
    printf("%d connections, %d variants a job: bare loop %.0f, coordinator %.0f, ratio %.2f (%.2f to %.2f)\n",
           CONNECTIONS, tasks_each, bare_rate, rate, statistics_quantile(ratios, TURNS, 0.5),
           statistics_quantile(ratios, TURNS, 0), statistics_quantile(ratios, TURNS, 1));
}

static void report_scale(Bench *bench, pid_t coordinator, int jobs)
{
    double seconds[STATUS_CALLS];
    Text status = {0};

    for (int i = 0; i < STATUS_CALLS; i++)
        seconds[i] = run_kfarm((const char *[]){bench->kfarm, "status", "--farm", bench->url, NULL});
    require(file_read(arena_printf(bench->arena, "/proc/%d/status", coordinator), 65536, &status, &err));
    printf("%d jobs queued: peak memory %.0f MB; kfarm status %.0f ms (median), %.0f ms (slowest)\n", jobs,
           strtod(strstr(status.data, "VmHWM:") + strlen("VmHWM:"), NULL) * 1024 / 1e6,
           1e3 * statistics_quantile(seconds, STATUS_CALLS, 0.5), 1e3 * statistics_quantile(seconds, STATUS_CALLS, 1));
    text_free(&status);
}

int main(int argc, char **argv)
{
    Bench bench = {.arena = arena_new(), .kfarm = argc > 1 ? argv[1] : "build/kfarm"};
    int jobs = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1000000;
    Join bare;

    setvbuf(stdout, NULL, _IOLBF, 0);
    require((bench.folder = folder_make_temporary(bench.arena, &err)));
    pid_t bare_loop = start_bare_loop(&bench, &bare), coordinator = start_coordinator(&bench);
    bench.http = http_new();
    bench.job = plan_job(&bench);
    measure_rate(&bench, &bare, bare_loop, coordinator);
    report_scale(&bench, coordinator, 0);
    if (jobs) {
        submit(&bench, jobs, 1);
        report_scale(&bench, coordinator, jobs);
    }
    kill(bare_loop, SIGKILL);
    kill(coordinator, SIGKILL);
    process_wait(coordinator);
    folder_remove(bench.folder);
    return 0;
}
