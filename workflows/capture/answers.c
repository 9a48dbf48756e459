#include "workflows/capture/answers.h"

#include "common/base/file.h"

#include <fnmatch.h>
#include <limits.h>
#include <unistd.h>

const Examined *answers_find(const Answers *answers, Digest kernel)
{
    VEC_FOR_EACH (each, answers->kernels)
        if (digest_equal((*each)->id, kernel))
            return *each;
    return NULL;
}

static bool matches(Strings globs, const SeenKernel *kernel)
{
    VEC_FOR_EACH (glob, globs)
        if (fnmatch(*glob, kernel->name, 0) == 0 || fnmatch(*glob, kernel->symbol, 0) == 0)
            return true;
    return false;
}

static ModuleCode *read_image(Answers *answers, KernelRecord record, Error *err)
{
    Text image = {0};

    VEC_FOR_EACH (known, answers->images)
        if (digest_equal((*known)->record.image, record.image) && (*known)->record.sm == record.sm)
            return &(*known)->code;
    ReadImage *made = ARENA_NEW(answers->arena, ReadImage);
    bool ok = file_read(records_path(answers->arena, answers->folder, record.image, ".image"), INT_MAX, &image, err) &&
              code_read_image(answers->arena, &image, record.sm, &made->code, err);
    text_free(&image);
    if (!ok)
        return NULL;
    made->record = record;
    VEC_PUSH(answers->arena, answers->images, made);
    return &made->code;
}

static bool examine(Answers *answers, Examined *examined, Answer *answer, Error *err)
{
    SeenKernel kernel;

    if (!records_read_kernel(answers->arena, answers->folder, examined->id, &kernel, err))
        return false;
    answer->is_skipped = matches(answers->skipped, &kernel);
    examined->is_chosen = !answer->is_skipped && (!answers->wanted.count || matches(answers->wanted, &kernel));
    if (!examined->is_chosen)
        return error_input(err, "it was not chosen");
    ModuleCode *module = read_image(answers, kernel.record, err);
    if (!module || !code_of_kernel(answers->arena, module, kernel.symbol, &examined->code, err))
        return false;
    answer->param_count = examined->code.param_count;
    return true;
}

void answers_give(void *context, Digest kernel)
{
    Answers *answers = context;
    Answer answer = {0};
    Text text = {0};
    Error err;

    if (answers_find(answers, kernel))
        return;
    Examined *examined = ARENA_NEW(answers->arena, Examined);
    examined->id = kernel;
    VEC_PUSH(answers->arena, answers->kernels, examined);
    examined->refusal = examine(answers, examined, &answer, &err) ? NULL : arena_strdup(answers->arena, err.text);
    answer.is_wanted = !examined->refusal && !answers->saves_nothing;
    text_add_bytes(&text, &answer, sizeof answer);
    VEC_FOR_EACH (name, examined->code.variables)
        text_add_bytes(&text, *name, strlen(*name) + 1);
    /* The program waits for the answer, and gives up only when the FIFO is gone. */
    if (!file_write(records_path(answers->arena, answers->folder, kernel, ".answer"), text.data, text.length,
                    FILE_PLAIN, &err))
        unlink(arena_printf(answers->arena, "%s/questions", answers->folder));
    text_free(&text);
}
