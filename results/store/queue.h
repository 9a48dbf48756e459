/* The stored queue: a run has a queue for each kind of agent that it needs, a queue has jobs, and a job has the tasks
 * whose results are still missing. Errors show at db_commit. */
#ifndef RESULTS_STORE_QUEUE_H
#define RESULTS_STORE_QUEUE_H

#include "results/store/db.h"

int64_t queue_create(Db *db, int64_t run, const json_t *needs, bool probe);
void queue_delete_all(Db *db, int64_t run);

/* [{id, needs, probe, waiting}] */
json_t *queue_list(Db *db, int64_t run);

/* [{job, tasks}] */
json_t *queue_list_leased(Db *db, int64_t queue);

/* `tasks` is as in common/data/job.h, and `spec` the rest of the job. */
void queue_add_job(Db *db, int64_t queue, const json_t *spec, const json_t *tasks);

/* The oldest job that is not leased, or 0. */
int64_t queue_next_job(Db *db, int64_t queue);

/* {queue, leased, holder}, or NULL. */
json_t *queue_job(Db *db, int64_t job);

/* Writes {spec, tasks: [{position, variant}]}, and gives the positions. The JSON is put together as the text that was
 * stored: parsing and printing it would cost more than all else that a lease takes. */
json_t *queue_job_contents(Db *db, int64_t job, Text *contents);
void queue_lease(Db *db, int64_t job, const char *holder);

/* Its holder stays, and may still answer or claim it back until somebody else leases it. */
void queue_release(Db *db, int64_t job);

/* {job, position, case, series_stem, entry, queue, leased, holder}, or NULL once its result is in. */
json_t *queue_task(Db *db, int64_t job, int64_t position);

/* All its columns, and its job's as job_spec. */
json_t *queue_whole_task(Db *db, int64_t job, int64_t position);

/* [{job, position, case, series_stem}] */
json_t *queue_tasks(Db *db, int64_t job);
int64_t queue_task_count(Db *db, int64_t job);

/* Gives true if that was the job's last task, and the job is gone. */
bool queue_finish_task(Db *db, int64_t job, int64_t position);

#endif
