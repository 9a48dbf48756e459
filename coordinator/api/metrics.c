/* /metrics: the farm's state, the latest run, and each kernel's newest figures. */
#include "coordinator/api/routes.h"

#include "results/formats/export.h"
#include "results/judge/verdict.h"
#include "results/store/history.h"

#include <string.h>

enum { RECENT_DAYS = 30 };

static void add_metric(Text *out, const char *name, const char *type, const char *help)
{
    text_printf(out, "# HELP kfarm_%s %s\n# TYPE kfarm_%s %s\n", name, help, name, type);
}

static void add_gauge(Text *out, const char *name, const char *help, size_t value)
{
    add_metric(out, name, "gauge", help);
    text_printf(out, "kfarm_%s %zu\n", name, value);
}

static void add_farm(const Coordinator *coordinator, Text *out)
{
    const Schedule *schedule = &coordinator->schedule;
    size_t gpus = 0, broken_gpus = 0, waiting = 0, unserved = 0;

    VEC_FOR_EACH (session, coordinator->sessions) {
        gpus += (*session)->offer.gpus.count;
        VEC_FOR_EACH (gpu, (*session)->offer.gpus)
            broken_gpus += gpu->out_of_service;
    }
    VEC_FOR_EACH (run, schedule->runs) {
        VEC_FOR_EACH (queue, (*run)->queues) {
            waiting += (size_t)(*queue)->waiting;
            unserved += (*queue)->unserved_since ? (size_t)(*queue)->waiting : 0;
        }
    }
    add_gauge(out, "agents", "Connected agents.", coordinator->sessions.count);
    add_gauge(out, "gpus", "GPUs of the connected agents.", gpus);
    add_gauge(out, "gpus_out_of_service", "Those that failed their self-test.", broken_gpus);
    add_gauge(out, "runs_unfinished", "Runs that have not ended.", schedule->runs.count);
    add_gauge(out, "jobs_waiting", "Jobs in the queue.", waiting);
    add_gauge(out, "jobs_unserved", "Those that no connected agent can run.", unserved);
    add_gauge(out, "jobs_leased", "Jobs that agents hold.", schedule->leases.count);
    add_gauge(out, "database_failing", "1 if the last write failed.", coordinator->ailing);
    add_metric(out, "results_total", "counter", "Results stored since this coordinator started.");
    for (Status status = 0; status < STATUS_COUNT; status++)
        text_printf(out, "kfarm_results_total{status=\"%s\"} %llu\n", status_name(status),
                    (unsigned long long)schedule->results[status]);
}

static void add_latest_run(Db *db, Text *out)
{
    json_t *run = history_latest_summary(db);

    if (!run)
        return;
    add_gauge(out, "last_run", "The id of the newest run that has ended.", (size_t)json_get_int(run, "id"));
    add_gauge(out, "last_run_start_seconds", "Its start, since 1970.", (size_t)json_get_int(run, "time"));
    add_gauge(out, "last_run_failed", "Its variants that failed.", (size_t)json_get_int(run, "failed"));
    add_gauge(out, "last_run_not_run", "Those that the farm could not run.", (size_t)json_get_int(run, "not_run"));
    json_decref(run);
}

static void add_label(Text *out, const char *name, const char *value)
{
    text_add(out, out->length ? "," : "");
    text_add(out, name);
    text_add(out, "=\"");
    for (size_t plain; *value; value += plain ? plain : 1) {
        plain = strcspn(value, "\"\\\n");
        if (plain)
            text_add_bytes(out, value, plain);
        else
            text_printf(out, "\\%c", *value == '\n' ? 'n' : *value);
    }
    text_add(out, "\"");
}

static void add_nights(Db *db, Text *out)
{
    json_t *nights = history_last_nights(db, RECENT_DAYS);

    add_metric(out, "last_night", "gauge", "1 for the verdict that a config's last night has now.");
    JSON_FOR_EACH (night, nights) {
        for (VerdictKind verdict = 0; verdict < VERDICT_COUNT; verdict++) {
            Text labels = {0};
            add_label(&labels, "line", json_get_string(night, "line"));
            add_label(&labels, "verdict", verdict_names[verdict]);
            text_printf(out, "kfarm_last_night{%s} %d\n", labels.data, verdict_read(night) == verdict);
            text_free(&labels);
        }
    }
    json_decref(nights);
}

static const char *labels_of(Arena *arena, const json_t *track)
{
    static const char *const fields[] = {"suite", "case", "variant", "arch", "lane"};
    Text labels = {0}, name = {0};

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        add_label(&labels, fields[i], json_get_string(track, fields[i]));
    export_variant_name(track, &name);
    add_label(&labels, "name", text_finish(&name, arena));
    return text_finish(&labels, arena);
}

static void add_kernels(Db *db, Text *out)
{
    static const struct {
        const char *name, *field, *origin, *help;
        double scale;
    } figures[] = {
        {"kernel_registers", "registers", "resources_from", "Registers in its newest result.", 1},
        {"kernel_spill_bytes", "spill_bytes", "resources_from", "Spill stores and loads.", 1},
        {"kernel_occupancy_ratio", "occupancy", "resources_from", "Resident warps, of the most possible.", 1},
        {"kernel_time_seconds", "time_us", "time_from", "The median time.", 1e-6},
    };
    Arena *arena = arena_new();
    json_t *tracks = history_tracks(db, RECENT_DAYS, API_MAX_PAGE, ROWS_AS_VALUES);
    Strings labels = {0};

    JSON_FOR_EACH (track, tracks)
        VEC_PUSH(arena, labels, labels_of(arena, track));
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        add_metric(out, figures[i].name, "gauge", figures[i].help);
        for (size_t at = 0; at < labels.count; at++) {
            const json_t *track = json_array_get(tracks, at);
            const json_t *figure = json_object_get(track, figures[i].field);
            if (!json_is_number(figure))
                continue;
            text_printf(out, "kfarm_%s{%s", figures[i].name, labels.items[at]);
            add_label(out, "from", json_get_string(track, figures[i].origin));
            if (json_is_integer(figure))
                text_printf(out, "} %lld\n", (long long)json_integer_value(figure));
            else
                text_printf(out, "} %.9g\n", json_real_value(figure) * figures[i].scale);
        }
    }
    json_decref(tracks);
    arena_free(arena);
}

void api_metrics(const Coordinator *coordinator, Text *out)
{
    add_farm(coordinator, out);
    add_latest_run(coordinator->db, out);
    add_nights(coordinator->db, out);
    add_kernels(coordinator->db, out);
}
