/* Host threads take clusters in the grid's order, and normally run one at a time. Most clusters are one block.
 *
 * A block that only polls may be waiting for a later one, as at a grid-wide barrier. Its thread then takes on
 * further blocks, up to what the device holds at once, and runs them in rotation. */
#include "agent/sim/run/grid.h"

#include "agent/sim/run/cluster.h"
#include "agent/sim/stop.h"
#include "agent/sim/watcher.h"
#include "common/base/clock.h"

#include <inttypes.h>
#include <pthread.h>

enum {
    MAX_HOST_THREADS = 256,
    /* Rounds of polling before a block counts as stalled. Threads that signal probably wait only for each other. */
    SIGNALLING_ROUNDS = 4096,
    SILENT_ROUNDS = 4,
    MAX_PRINTED_BYTES = 1 << 20,
};

typedef struct {
    uint64_t block;
    Text text;
} Printout;

typedef struct {
    SimRun *launch;
    pthread_t thread;
    VEC(SimCluster *) clusters; /* the first `resident` are running */
    size_t resident;
    SimCluster *running;
    VEC(Printout) printouts;
    size_t printed_bytes;
    SimReport report;
    jmp_buf escape;
} Worker;

#define MAX_RESIDENT_BYTES ((uint64_t)4 << 30) /* of the host's memory, for registers, stacks and shared memory */

static bool take_room(SimRun *launch)
{
    uint_fast64_t resident = launch->resident;

    while (resident < launch->resident_limit)
        if (atomic_compare_exchange_weak(&launch->resident, &resident, resident + 1))
            return true;
    return false;
}

static uint64_t count_clusters(const SimRun *launch)
{
    return dim3_count(launch->grid) / dim3_count(launch->cluster);
}

static bool admit_cluster(Worker *worker)
{
    SimRun *launch = worker->launch;
    uint64_t number;

    if (!take_room(launch))
        return false;
    if (launch->watcher)
        number = launch->watcher->next_cluster(launch->watcher);
    else
        number = atomic_fetch_add(&launch->next_block, 1);
    if (number >= count_clusters(launch) || number > launch->failed_block) {
        launch->resident--;
        return false;
    }
    if (worker->resident == worker->clusters.count)
        VEC_PUSH(NULL, worker->clusters, sim_cluster_new(launch, &worker->report, &worker->escape));
    sim_cluster_start(worker->clusters.items[worker->resident++], number);
    return true;
}

static void keep_printout(Worker *worker, const SimCluster *cluster)
{
    Text printed = {0};

    for (unsigned rank = 0; rank < cluster->size; rank++) {
        Text *own = &cluster->blocks[rank]->printed;
        if (own->length && worker->printed_bytes < MAX_PRINTED_BYTES)
            text_add_bytes(&printed, own->data, own->length);
        text_free(own);
    }
    worker->printed_bytes += printed.length;
    if (printed.length)
        VEC_PUSH(NULL, worker->printouts, (Printout){cluster->number, printed});
}

static void retire_cluster(Worker *worker, size_t index)
{
    SimCluster **clusters = worker->clusters.items, *cluster = clusters[index];

    keep_printout(worker, cluster);
    clusters[index] = clusters[--worker->resident];
    clusters[worker->resident] = cluster;
    worker->launch->resident--;
}

/* Names a lane that is still running, since that is where an endless loop is. */
static void stop_at_deadline(const SimBlock *block)
{
    const SimRun *launch = block->launch;

    FOR_EACH_LANE (w, block->live_warps) {
        const Warp *warp = &block->warps[w];
        if (warp->live == warp->waiting)
            continue;
        if (launch->watcher || launch->resident < launch->resident_limit ||
            launch->next_block >= count_clusters(launch) || !warp->yielded)
            sim_stop(warp, warp->pc, STATUS_TIMEOUT, "still running when the time was up");
        sim_stop(warp, warp->pc, STATUS_TIMEOUT,
                 "still running when the time was up. It may wait for a block that cannot start: only %" PRIu64
                 " of the grid's %" PRIu64 " blocks fit the device at once",
                 launch->resident_limit * block->cluster->size, dim3_count(launch->grid));
    }
}

/* Runs a cluster until it ends or stalls. False if the launch has failed and the cluster no longer matters. */
static bool advance(Worker *worker, SimCluster *cluster)
{
    const SimRun *launch = worker->launch;
    unsigned polling_rounds = 0;
    Round round = {0};

    worker->running = cluster;
    while (sim_cluster_is_live(cluster) && !round.gives_way && polling_rounds < SIGNALLING_ROUNDS) {
        if (cluster->number > launch->failed_block || launch->abandoned)
            return false;
        if (clock_seconds() > launch->deadline || (launch->watcher && launch->watcher->is_spent(launch->watcher)))
            for (unsigned rank = 0; rank < cluster->size; rank++)
                stop_at_deadline(cluster->blocks[rank]);
        round = sim_cluster_run(cluster);
        if (round.pause == PAUSE_WORKING)
            polling_rounds = 0;
        else if (round.pause == PAUSE_POLLING)
            polling_rounds += round.signalled ? 1 : SIGNALLING_ROUNDS / SILENT_ROUNDS;
    }
    if (launch->watcher && sim_cluster_is_live(cluster))
        launch->watcher->stalled(launch->watcher);
    /* A stalled cluster may be waiting for the one that failed. */
    return !sim_cluster_is_live(cluster) || launch->failed_block == UINT64_MAX;
}

static void run_clusters(Worker *worker)
{
    while (admit_cluster(worker) || worker->resident) {
        size_t before = worker->resident;
        for (size_t i = 0; i < worker->resident;) {
            SimCluster *cluster = worker->clusters.items[i];
            if (!advance(worker, cluster))
                return;
            if (sim_cluster_is_live(cluster))
                i++;
            else
                retire_cluster(worker, i);
        }
        /* Doubling keeps the polling of those already there in proportion. */
        if (worker->resident == before)
            while (worker->resident + 1 < 2 * before && admit_cluster(worker))
                continue;
    }
}

static void *work(void *context)
{
    Worker *worker = context;

    if (setjmp(worker->escape) == 0) {
        run_clusters(worker);
        return NULL;
    }
    uint_fast64_t lowest = worker->launch->failed_block;
    while (worker->running->number < lowest &&
           !atomic_compare_exchange_weak(&worker->launch->failed_block, &lowest, worker->running->number))
        continue;
    keep_printout(worker, worker->running);
    return NULL;
}

static int compare_printouts(const void *a, const void *b)
{
    uint64_t first = ((const Printout *)a)->block, second = ((const Printout *)b)->block;
    return (first > second) - (first < second);
}

static void collect_printouts(Worker *workers, unsigned count, Text *printed)
{
    for (unsigned i = 1; i < count; i++) {
        VEC_FOR_EACH (printout, workers[i].printouts)
            VEC_PUSH(NULL, workers[0].printouts, *printout);
        VEC_FREE(workers[i].printouts);
    }
    if (workers[0].printouts.count)
        qsort(workers[0].printouts.items, workers[0].printouts.count, sizeof(Printout), compare_printouts);
    VEC_FOR_EACH (printout, workers[0].printouts) {
        if (printed->length < MAX_PRINTED_BYTES && printout->block <= workers[0].launch->failed_block)
            text_add_bytes(printed, printout->text.data, printout->text.length);
        text_free(&printout->text);
    }
    VEC_FREE(workers[0].printouts);
}

static void collect_reports(Worker *workers, unsigned count, SimReport *report)
{
    uint64_t thread_instructions = 0;

    for (Worker *worker = workers; worker < workers + count; worker++) {
        if (worker->report.status != STATUS_PASS && worker->running->number == worker->launch->failed_block)
            *report = worker->report;
        VEC_FOR_EACH (cluster, worker->clusters) {
            for (unsigned rank = 0; rank < (*cluster)->size; rank++)
                thread_instructions += (*cluster)->blocks[rank]->thread_instructions;
            sim_cluster_free(*cluster);
        }
        VEC_FREE(worker->clusters);
    }
    report->thread_instructions = thread_instructions;
}

static unsigned count_workers(const SimRun *launch)
{
    return MIN(MIN(launch->host_threads, MAX_HOST_THREADS), count_clusters(launch));
}

static uint64_t count_resident_blocks(const SimRun *launch)
{
    const Routine *entry = launch->program->entry;
    uint64_t warp_bytes = sizeof(Warp) + entry->rows * sizeof(Row) + (uint64_t)entry->stack_bytes * LANES;
    uint64_t bytes = launch->warps * warp_bytes + launch->program->static_shared_bytes + launch->dynamic_shared_bytes;

    return launch->watcher ? 1
                           : MIN(launch->resident_limit, MAX_RESIDENT_BYTES / bytes / dim3_count(launch->cluster) + 1);
}

void sim_run_grid(SimRun *launch, SimReport *report)
{
    unsigned count = count_workers(launch), started = 1;
    Worker *workers = memory_new(count, sizeof *workers);

    launch->next_block = launch->resident = 0;
    launch->resident_limit = count_resident_blocks(launch);
    launch->failed_block = UINT64_MAX;
    for (unsigned i = 0; i < count; i++)
        workers[i].launch = launch;
    while (started < count && pthread_create(&workers[started].thread, NULL, work, &workers[started]) == 0)
        started++;
    work(&workers[0]);
    for (unsigned i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
    collect_printouts(workers, count, &launch->sim->printed);
    collect_reports(workers, count, report);
    free(workers);
}
