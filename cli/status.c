#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/output.h"
#include "workflows/runs/client.h"

#include <inttypes.h>
#include <math.h>

#define RECENT_RUNS "10"

static void print_runs(Arena *arena, const json_t *runs)
{
    Table table = {.arena = arena,
                   .headings = (const char *const[]){">run", "state", ">done", ">failed", ">not run", ">priority",
                                                     "started", "label", NULL}};

    JSON_FOR_EACH (run, runs) {
        table_add(&table, arena_printf(arena, "%" PRId64, json_get_int(run, "run")));
        table_add(&table, json_get_string(run, "state"));
        table_add(&table,
                  arena_printf(arena, "%" PRId64 "/%" PRId64, json_get_int(run, "done"), json_get_int(run, "total")));
        for (const char *const *key = (const char *const[]){"failed", "not_run", "priority", NULL}; *key; key++)
            table_add(&table, json_get_int(run, *key) ? arena_printf(arena, "%" PRId64, json_get_int(run, *key)) : "");
        table_add(&table, json_get_string(run, "started_at"));
        table_add(&table, json_get_string(run, "label"));
    }
    table_print(&table);
    if (!json_array_size(runs))
        puts("No runs yet; `kfarm run SUITE` makes one.");
}

static void print_queues(Arena *arena, const json_t *run)
{
    JSON_FOR_EACH (queue, json_object_get(run, "queues")) {
        double seconds = json_get_figure(queue, "gives_up_in_seconds");
        const char *why = !isnan(seconds)
                              ? arena_printf(arena, "none is connected, and in %.0f s they end as not-run", seconds)
                          : text_equal(json_get_text(run, "state"), "running") || json_get_bool(queue, "probe")
                              ? "those that there are have their hands full"
                              : "the run is still being submitted or checked against its kernels";
        if (json_get_int(queue, "waiting"))
            output_safely(stdout, arena_printf(arena, "Run %" PRId64 ": %" PRId64 " %s%s waiting for %s; %s\n",
                                               json_get_int(run, "run"), json_get_int(queue, "waiting"),
                                               json_get_bool(queue, "probe") ? "probe" : "job",
                                               json_get_int(queue, "waiting") == 1 ? "" : "s",
                                               json_get_string(queue, "needs"), why));
    }
}

static const char *names_of(Arena *arena, const json_t *list)
{
    Strings names = {0};

    JSON_FOR_EACH (item, list)
        VEC_PUSH(arena, names,
                 arena_printf(arena, "%s%s",
                              json_is_string(item) ? json_string_value(item) : json_get_string(item, "name"),
                              json_get_bool(item, "out_of_service") ? " (out of service)" : ""));
    return strings_join(arena, names, ", ");
}

static void add_agents(Table *table, const json_t *agents)
{
    Arena *arena = table->arena;

    JSON_FOR_EACH (agent, agents) {
        bool connected = json_get_bool(agent, "connected");
        table_add(table, json_get_string(agent, "name"));
        table_add_coloured(table,
                           !connected                    ? "away"
                           : json_get_int(agent, "jobs") ? "busy"
                                                         : "idle",
                           connected ? COLOUR_GOOD : COLOUR_DOUBT);
        table_add(table, json_get_string(agent, "host"));
        table_add(table, arena_printf(arena, "%" PRId64, json_get_int(agent, "cores")));
        table_add(table, arena_printf(arena, "%" PRId64, json_get_int(agent, "jobs")));
        table_add(table, names_of(arena, json_object_get(agent, "gpus")));
        table_add(table, names_of(arena, json_object_get(agent, "toolchains")));
        table_add(table, names_of(arena, json_object_get(agent, "tags")));
    }
}

static void print_agent_problems(Arena *arena, const json_t *agent)
{
    Offer offer;

    if (!offer_from_agent(arena, agent, &offer))
        return;
    if (offer.sandbox_lack)
        output_safely(stdout, arena_printf(arena, "%s: the sandbox is not in force: %s\n",
                                           json_get_string(agent, "name"), offer.sandbox_lack));
    VEC_FOR_EACH (gpu, offer.gpus) {
        const char *name =
            arena_printf(arena, "%s: the %s%s", json_get_string(agent, "name"), gpu->name,
                         offer.gpus.count > 1 && gpu->uuid ? arena_printf(arena, " (%s)", gpu->uuid) : "");
        if (gpu->problem)
            output_safely(stdout,
                          arena_printf(arena, "%s is set aside, and will be tried again: %s\n", name, gpu->problem));
        VEC_FOR_EACH (toolchain, offer.toolchains) {
            Text why = {0};
            if (gpu_driver_is_too_old(gpu, toolchain_cuda_major(toolchain), &why))
                output_safely(stdout,
                              arena_printf(arena, "%s gets no jobs of %s: %s\n", name, toolchain->name, why.data));
            text_free(&why);
        }
    }
}

static void print_slurm(Arena *arena, const json_t *slurm)
{
    Text text = {0};

    text_printf(&text, "\nSlurm: %zu of at most %" PRId64 " allocations\n",
                json_array_size(json_object_get(slurm, "allocations")), json_get_int(slurm, "max_agents"));
    JSON_FOR_EACH (allocation, json_object_get(slurm, "allocations"))
        text_printf(&text, "  %s %s (%s)\n", json_get_string(allocation, "id"), json_get_string(allocation, "state"),
                    json_get_string(allocation, "reason"));
    if (json_get_text(slurm, "problem"))
        text_printf(&text, "  %s\n", json_get_text(slurm, "problem"));
    if (!isnan(json_get_figure(slurm, "next_try_in_seconds")))
        text_printf(&text, "  the next submission waits %.0f s\n", json_get_figure(slurm, "next_try_in_seconds"));
    output_safely(stdout, text_finish(&text, arena));
}

static void print_status(Arena *arena, const json_t *status, bool is_farm)
{
    Table agents = {.arena = arena,
                    .headings = (const char *const[]){"agent", "state", "host", ">cores", ">jobs", "GPUs", "toolchains",
                                                      "tags", NULL}};

    if (json_get_text(status, "problem"))
        output_safely(stdout,
                      arena_printf(arena, "The coordinator has a problem: %s\n\n", json_get_text(status, "problem")));
    print_runs(arena, json_object_get(status, "runs"));
    JSON_FOR_EACH (run, json_object_get(status, "runs"))
        print_queues(arena, run);
    add_agents(&agents, json_object_get(status, "agents"));
    add_agents(&agents, json_object_get(status, "away"));
    if (is_farm)
        puts(agents.cells.count ? "" : "\nNo agent has joined; `kfarm invite NAME --dir DIR` makes a join file.");
    table_print(&agents);
    JSON_FOR_EACH (agent, json_object_get(status, "agents"))
        print_agent_problems(arena, agent);
    if (json_is_object(json_object_get(status, "slurm")))
        print_slurm(arena, json_object_get(status, "slurm"));
}

static int show_status(const Options *options, Error *err)
{
    Client *client = client_open(request_place(options), err);
    json_t *status = client ? client_get(client, "runs", json_pack("{ss}", "limit", RECENT_RUNS), err) : NULL;
    bool ok = status && json_object_update_new(status, client_get(client, "agents", NULL, err)) == 0;

    if (ok && option_text(options, OPTION_JSON))
        output_json(status);
    else if (ok)
        print_status(options->arena, status, request_place(options).farm != NULL);
    json_decref(status);
    client_close(client);
    return ok ? EXIT_FINE : EXIT_WITH_ERROR;
}

const Command command_status = {
    .name = "status",
    .operands = "",
    .summary = "List the recent runs, what their jobs are waiting for, and the agents.",
    .example = "kfarm status --farm http://farm.example:7421",
    .options = "db farm json",
    .run = show_status,
};
