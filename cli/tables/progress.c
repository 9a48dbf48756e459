#include "cli/tables/progress.h"

#include "cli/tables/output.h"
#include "common/base/clock.h"
#include "results/formats/export.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { BAR_CELLS = 30 };

typedef struct {
    Watcher watcher; /* first, so that each pointer is the other */
    bool announced, bar_is_shown;
    double started_at;
    Hash last_wait;
} Progress;

static void clear_bar(Watcher *watcher)
{
    Progress *progress = (Progress *)watcher;

    if (progress->bar_is_shown)
        fputs("\r\033[K", stderr);
    progress->bar_is_shown = false;
}

static void say(Progress *progress, Text *line)
{
    clear_bar(&progress->watcher);
    text_add(line, "\n");
    output_safely(stderr, line->data);
    text_free(line);
}

static void show_wait(Progress *progress, const json_t *page)
{
    Text line = {0};

    JSON_FOR_EACH (queue, json_object_get(page, "queues")) {
        double seconds = json_get_figure(queue, "gives_up_in_seconds");
        if (isnan(seconds) || json_get_bool(queue, "probe"))
            continue;
        Hash needs = hash_string(json_get_string(queue, "needs"));
        if (strcmp(needs.hex, progress->last_wait.hex) != 0) {
            text_printf(&line, "Waiting for %s; in %.0f s its jobs end as not-run", json_get_string(queue, "needs"),
                        seconds);
            say(progress, &line);
        }
        progress->last_wait = needs;
        return;
    }
    progress->last_wait = (Hash){0};
}

static void show_bar(Progress *progress, const json_t *page)
{
    int64_t done = json_get_int(page, "done"), total = MAX(json_get_int(page, "total"), 1);
    char bar[BAR_CELLS + 1] = "";

    for (int i = 0; i < BAR_CELLS; i++)
        bar[i] = i < done * BAR_CELLS / total ? '#' : '-';
    fprintf(stderr, "\r[%s] %" PRId64 "/%" PRId64 ", %" PRId64 " failed, %.0f s\033[K", bar, done, total,
            json_get_int(page, "failed"), clock_seconds() - progress->started_at);
    progress->bar_is_shown = true;
}

static void show_lines(Progress *progress, const json_t *page)
{
    JSON_FOR_EACH (result, json_object_get(page, "results")) {
        Text line = {0};
        text_printf(&line, "[%" PRId64 "/%" PRId64 "] %s ", ++progress->watcher.shown, json_get_int(page, "total"),
                    json_get_string(result, "case"));
        export_variant_name(result, &line);
        text_printf(&line, ": %s", json_get_string(result, "status"));
        say(progress, &line);
    }
}

/* Nothing is said before the probes are through, so that the message of a bad suite stands alone. */
static void show(Watcher *watcher, const json_t *page)
{
    Progress *progress = (Progress *)watcher;
    const char *state = json_get_string(page, "state");
    Text line = {0};

    if (!progress->started_at)
        progress->started_at = clock_seconds();
    if (!progress->announced && (text_equal(state, "running") || text_equal(state, "finished"))) {
        progress->announced = true;
        text_printf(&line, "Run %" PRId64 ": %" PRId64 " variant%s%s%s", json_get_int(page, "run"),
                    json_get_int(page, "total"), json_get_int(page, "total") == 1 ? "" : "s",
                    watcher->summary ? " " : "", watcher->summary ? watcher->summary : "");
        say(progress, &line);
    }
    show_wait(progress, page);
    if (output_is_terminal(stderr))
        show_bar(progress, page);
    else
        show_lines(progress, page);
}

Watcher *progress_new(Arena *arena)
{
    Progress *progress = ARENA_NEW(arena, Progress);

    progress->watcher = (Watcher){.show = show, .end = clear_bar};
    return &progress->watcher;
}
