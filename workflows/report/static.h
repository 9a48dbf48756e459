/* The dashboard as files that open from disk. */
#ifndef WORKFLOWS_REPORT_STATIC_H
#define WORKFLOWS_REPORT_STATIC_H

#include "workflows/runs/request.h"

/* The newest `runs` come with every result. Gives the number of files written, or 0. */
size_t static_report_write(Arena *arena, Place place, const char *folder, unsigned runs, Error *err);

#endif
