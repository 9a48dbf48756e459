/* The folder that the library shares with kfarm. format.h lists its files. */
#ifndef PRELOAD_FOLDER_H
#define PRELOAD_FOLDER_H

#include "preload/format.h"

#include <sys/uio.h>

/* With no folder, as in a program that outlived kfarm, every call is passed on. */
typedef enum { MODE_OFF, MODE_RECORD, MODE_SUBSTITUTE } Mode;

Mode folder_mode(void);

/* NULL unless the mode is MODE_SUBSTITUTE. */
const PlanHead *folder_plan(void);

bool folder_has(Digest digest, const char *ending);

/* Writes DIGEST.ENDING whole or not at all, unless it is there. */
bool folder_put(Digest digest, const char *ending, const struct iovec *parts, size_t count);

/* kfarm's answer about a kernel, for the caller to free; NULL if kfarm has gone. */
Answer *folder_ask(Digest kernel, size_t *bytes);

/* A zeroed tally in this process's file. If there is no room, it is one that kfarm never sees. */
Tally *folder_new_tally(Digest kernel, Shape shape);

/* A file's bytes and a NUL, for the caller to free; or NULL. */
void *file_contents(const char *path, size_t *bytes);

#endif
