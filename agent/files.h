/* Brings a task's files from the coordinator into the store, and lays them out in its job's folder.
 * Sources are fetched only for a compile and data only for a launch, so a cache hit needs neither. */
#ifndef AGENT_FILES_H
#define AGENT_FILES_H

#include "agent/state.h"

typedef enum { FILES_READY, FILES_COMING, FILES_FAILED } FilesState;

FilesState files_get_sources(Agent *agent, Task *task, Error *err);
FilesState files_get_data(Agent *agent, Task *task, Error *err);

/* Of the sources, and of how they are laid out. */
Hash files_hash_sources(const Task *task);

/* The folder that stands for the suite's, below `root`: the job's folder, or one given to files_link_sources. */
const char *files_source_folder(Arena *arena, const char *root, const Task *task);

/* Lays out the sources that the job's folder has once more. */
bool files_link_sources(const Task *task, const char *root, Error *err);

void files_take_chunk(Agent *agent, const Message *chunk);

/* Forgets what was asked for, so that it is asked for again: in a new session, or when a job has gone. */
void files_forget(Agent *agent, const Job *job);

#endif
