/* Host threads take blocks in the grid's order, and normally run one at a time.
 *
 * A block that only polls may be waiting for a later one, as at a grid-wide barrier. Its thread then takes on
 * further blocks, up to what the device holds at once, and runs them in rotation. */
#include "agent/sim/run/grid.h"

#include "agent/sim/run/block.h"
#include "agent/sim/stop.h"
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
    VEC(SimBlock *) blocks; /* the first `resident` are running */
    size_t resident;
    SimBlock *running;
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

static bool admit_block(Worker *worker)
{
    SimRun *launch = worker->launch;
    uint64_t number;

    if (!take_room(launch))
        return false;
    if (launch->watcher)
        number = launch->watcher->next_block(launch->watcher);
    else
        number = atomic_fetch_add(&launch->next_block, 1);
    if (number >= dim3_count(launch->grid) || number > launch->failed_block) {
        launch->resident--;
        return false;
    }
    if (worker->resident == worker->blocks.count)
        VEC_PUSH(NULL, worker->blocks, sim_block_new(launch));

    SimBlock *block = worker->blocks.items[worker->resident++];
    block->report = &worker->report;
    block->escape = &worker->escape;
    sim_block_start(block, number);
    return true;
}

static void keep_printout(Worker *worker, SimBlock *block)
{
    if (block->printed.length && worker->printed_bytes < MAX_PRINTED_BYTES) {
        worker->printed_bytes += block->printed.length;
        VEC_PUSH(NULL, worker->printouts, (Printout){block->number, block->printed});
        block->printed = (Text){0};
    }
    text_free(&block->printed);
}

static void retire_block(Worker *worker, size_t index)
{
    SimBlock **blocks = worker->blocks.items, *block = blocks[index];

    keep_printout(worker, block);
    blocks[index] = blocks[--worker->resident];
    blocks[worker->resident] = block;
    worker->launch->resident--;
}

/* Names a lane that is still running, since that is where an endless loop is. */
static void stop_at_deadline(const SimBlock *block)
{
    const SimRun *launch = block->launch;
    uint64_t blocks = dim3_count(launch->grid);

    FOR_EACH_LANE (w, block->live_warps) {
        const Warp *warp = &block->warps[w];
        if (warp->live == warp->waiting)
            continue;
        if (launch->watcher || launch->resident < launch->resident_limit || launch->next_block >= blocks ||
            !warp->yielded)
            sim_stop(warp, warp->pc, STATUS_TIMEOUT, "still running when the time was up");
        sim_stop(warp, warp->pc, STATUS_TIMEOUT,
                 "still running when the time was up. It may wait for a block that cannot start: only %" PRIu64
                 " of the grid's %" PRIu64 " blocks fit the device at once",
                 launch->resident_limit, blocks);
    }
}

/* Runs a block until it ends or stalls. False if the launch has failed and the block no longer matters. */
static bool advance(Worker *worker, SimBlock *block)
{
    const SimRun *launch = worker->launch;
    unsigned polling_rounds = 0;

    worker->running = block;
    block->gives_way = false;
    while (block->live_warps && !block->gives_way && polling_rounds < SIGNALLING_ROUNDS) {
        if (block->number > launch->failed_block || launch->abandoned)
            return false;
        if (clock_seconds() > launch->deadline || (launch->watcher && launch->watcher->is_spent(launch->watcher)))
            stop_at_deadline(block);
        block->signalled = false;
        Pause pause = sim_block_run(block);
        if (pause == PAUSE_WORKING)
            polling_rounds = 0;
        else if (pause == PAUSE_POLLING)
            polling_rounds += block->signalled ? 1 : SIGNALLING_ROUNDS / SILENT_ROUNDS;
    }
    /* A stalled block may be waiting for the one that failed. */
    return !block->live_warps || launch->failed_block == UINT64_MAX;
}

static void run_blocks(Worker *worker)
{
    while (admit_block(worker) || worker->resident) {
        size_t before = worker->resident;
        for (size_t i = 0; i < worker->resident;) {
            SimBlock *block = worker->blocks.items[i];
            if (!advance(worker, block))
                return;
            if (block->live_warps)
                i++;
            else
                retire_block(worker, i);
        }
        /* Doubling keeps the polling of those already there in proportion. */
        if (worker->resident == before)
            while (worker->resident + 1 < 2 * before && admit_block(worker))
                continue;
    }
}

static void *work(void *context)
{
    Worker *worker = context;

    if (setjmp(worker->escape) == 0) {
        run_blocks(worker);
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
        VEC_FOR_EACH (block, worker->blocks) {
            thread_instructions += (*block)->thread_instructions;
            sim_block_free(*block);
        }
        VEC_FREE(worker->blocks);
    }
    report->thread_instructions = thread_instructions;
}

static unsigned count_workers(const SimRun *launch)
{
    return MIN(MIN(launch->host_threads, MAX_HOST_THREADS), dim3_count(launch->grid));
}

static uint64_t count_resident_blocks(const SimRun *launch)
{
    const Routine *entry = launch->program->entry;
    uint64_t warp_bytes = sizeof(Warp) + entry->rows * sizeof(Row) + (uint64_t)entry->stack_bytes * LANES;
    uint64_t bytes = launch->warps * warp_bytes + launch->program->static_shared_bytes + launch->dynamic_shared_bytes;

    return launch->watcher ? 1 : MIN(launch->resident_limit, MAX_RESIDENT_BYTES / bytes + 1);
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
