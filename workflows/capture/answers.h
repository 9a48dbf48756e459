/* The preloaded library cannot unpack or parse an image, so it asks kfarm about each kernel while the program runs. */
#ifndef WORKFLOWS_CAPTURE_ANSWERS_H
#define WORKFLOWS_CAPTURE_ANSWERS_H

#include "workflows/capture/code.h"
#include "workflows/capture/records.h"

typedef struct {
    Digest id;
    CapturedCode code;
    bool is_chosen;      /* by the user's globs */
    const char *refusal; /* why it is not saved, or NULL */
} Examined;

typedef struct {
    KernelRecord record;
    ModuleCode code;
} ReadImage;

typedef struct {
    Arena *arena;
    const char *folder;
    Strings wanted, skipped;
    bool saves_nothing; /* only the code is wanted */
    VEC(Examined *) kernels;
    VEC(ReadImage *) images;
} Answers;

/* For Program.answer; the context is an Answers. */
void answers_give(void *context, Digest kernel);

/* NULL for a kernel that the library never asked about. */
const Examined *answers_find(const Answers *answers, Digest kernel);

#endif
