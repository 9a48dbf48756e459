/* Records the instruction forms of tests/sim on a GPU. From the repository's root:
 *
 *   build/bench/sim_record --ptx > forms.ptx && ptxas -arch=sm_90 forms.ptx -o forms.cubin
 *   build/bench/sim_record forms.cubin [OUTPUTS] > forms.txt
 *
 * The second prints the forms file with new digests. OUTPUTS gets the results themselves, to study a mismatch. */
#include "agent/gpu/driver.h"
#include "common/base/file.h"
#include "tests/sim/forms.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    Arena *arena;
    Cuda cuda;
    void *module;
    uint64_t outputs, inputs;
    int failure; /* the driver's first error */
} Recorder;

#define CALL(recorder, function, ...) \
    ((recorder)->failure = (recorder)->failure ? (recorder)->failure : (recorder)->cuda.function(__VA_ARGS__))

static void print_ptx(const Forms *forms)
{
    Text ptx = {0};

    for (size_t i = 0; i < forms->forms.count; i++)
        forms_add_kernel(&ptx, &forms->forms.items[i], i);
    printf("%s%s", forms_ptx_header, text_string(&ptx));
    text_free(&ptx);
}

static bool open_recorder(Recorder *recorder, const char *path, Error *err)
{
    Text cubin = {0};
    void *context = NULL;
    size_t size;
    void *inputs = forms_inputs(recorder->arena, &size);

    if (!driver_open(&recorder->cuda, err) || !file_read(path, SIZE_MAX, &cubin, err))
        return false;
    CALL(recorder, cuDevicePrimaryCtxRetain, &context, 0);
    CALL(recorder, cuCtxSetCurrent, context);
    CALL(recorder, cuModuleLoadDataEx, &recorder->module, text_finish(&cubin, recorder->arena), 0, NULL, NULL);
    CALL(recorder, cuMemAlloc_v2, &recorder->outputs, FORM_OUTPUT_BYTES);
    CALL(recorder, cuMemAlloc_v2, &recorder->inputs, size);
    CALL(recorder, cuMemcpyHtoD_v2, recorder->inputs, inputs, size);
    return true;
}

static size_t run_form(Recorder *recorder, const Form *form, size_t index, void *outputs)
{
    void *kernel = NULL, *args[] = {&recorder->outputs, &recorder->inputs};
    Text ptx = {0};
    size_t size = forms_add_kernel(&ptx, form, index);

    text_free(&ptx);
    CALL(recorder, cuModuleGetFunction, &kernel, recorder->module, arena_printf(recorder->arena, "form_%zu", index));
    CALL(recorder, cuMemsetD8Async, recorder->outputs, 0, FORM_OUTPUT_BYTES, NULL);
    CALL(recorder, cuLaunchKernel, kernel, FORM_BLOCKS, 1, 1, FORM_THREADS / FORM_BLOCKS, 1, 1, 0, NULL, args, NULL);
    CALL(recorder, cuMemcpyDtoH_v2, outputs, recorder->outputs, size);
    return size;
}

static bool record(Arena *arena, const Forms *forms, const char *cubin, const char *dump_path, Error *err)
{
    Recorder recorder = {.arena = arena};
    void *outputs = arena_alloc(arena, 1, FORM_OUTPUT_BYTES);
    const Form *all = forms->forms.items;
    Text dump = {0};

    if (!open_recorder(&recorder, cubin, err))
        return false;
    for (size_t line = 1, i = 0; line <= forms->lines.count && !recorder.failure; line++) {
        fputs(forms->lines.items[line - 1], stdout);
        for (const char *before = " # "; i < forms->forms.count && all[i].line == line; i++, before = " ") {
            size_t size = run_form(&recorder, &all[i], i, outputs);
            printf("%s%s", before, forms_digest(arena, outputs, size));
            text_add_bytes(&dump, outputs, size);
        }
        putchar('\n');
    }

    bool recorded = recorder.failure ? error_system(err, "%s", driver_error(&recorder.cuda, recorder.failure))
                                     : !dump_path || file_write(dump_path, dump.data, dump.length, FILE_PLAIN, err);
    text_free(&dump);
    return recorded;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: %s --ptx | CUBIN [OUTPUTS]\n", argv[0]);
        return ERROR_INPUT;
    }

    Arena *arena = arena_new();
    Forms forms = forms_load(arena, FORMS_PATH);
    Error err;
    bool done = true;
    if (strcmp(argv[1], "--ptx") == 0)
        print_ptx(&forms);
    else
        done = record(arena, &forms, argv[1], argv[2], &err);
    if (!done)
        fprintf(stderr, "%s\n", err.text);
    arena_free(arena);
    return done ? 0 : (int)err.kind;
}
