/* `kfarm init kernel.cu`: a suite for the kernels of a source. */
#ifndef WORKFLOWS_INIT_KERNEL_H
#define WORKFLOWS_INIT_KERNEL_H

#include "cli/options.h"

/* Says on standard error which kernels it could not launch. */
bool init_write_suite(const Options *options, const char *source, const char *suite, Error *err);

#endif
