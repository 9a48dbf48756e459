/* Records the instruction forms of tests/sim on a GPU. From the repository's root:
 *
 *   build/bench/sim_record --ptx > forms.ptx && ptxas -arch=sm_90 forms.ptx -o forms.cubin
 *   build/bench/sim_record forms.cubin [OUTPUTS] > forms.txt
 *
 * The second prints the forms file with new digests. OUTPUTS gets the results themselves, to study a mismatch. */
#include "tests/sim/forms.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static void *driver;

/* The driver's functions that are needed here take only integers and pointers, and ignore any further ones. */
typedef int (*DriverFunction)(size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t);
#define CUDA(name, ...) call(#name, (const size_t[11]){__VA_ARGS__})

static void check(const char *name, int result)
{
    if (result == 0)
        return;
    fprintf(stderr, "%s failed with error %d\n", name, result);
    exit(3);
}

static void call(const char *name, const size_t *a)
{
    DriverFunction function = (DriverFunction)dlsym(driver, name);

    check(name, function ? function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]) : -1);
}

static void print_ptx(const Forms *forms)
{
    Text ptx = {0};

    for (size_t i = 0; i < forms->forms.count; i++)
        forms_add_kernel(&ptx, &forms->forms.items[i], i);
    printf("%s%s", forms_ptx_header, text_string(&ptx));
    text_free(&ptx);
}

typedef struct {
    void *module;
    uint64_t outputs, inputs;
} Device;

static Device open_device(Arena *arena, const char *cubin)
{
    Device device = {0};
    void *context = NULL;
    size_t size;
    void *inputs = forms_inputs(arena, &size);

    driver = dlopen("libcuda.so.1", RTLD_NOW);
    check("dlopen of libcuda", !driver);
    CUDA(cuInit, 0);
    CUDA(cuDevicePrimaryCtxRetain, (size_t)&context, 0);
    CUDA(cuCtxSetCurrent, (size_t)context);
    CUDA(cuModuleLoad, (size_t)&device.module, (size_t)cubin);
    CUDA(cuMemAlloc_v2, (size_t)&device.outputs, FORM_OUTPUT_BYTES);
    CUDA(cuMemAlloc_v2, (size_t)&device.inputs, size);
    CUDA(cuMemcpyHtoD_v2, device.inputs, (size_t)inputs, size);
    return device;
}

static size_t run_form(Arena *arena, Device *device, const Form *form, size_t index, void *outputs)
{
    void *kernel = NULL, *args[] = {&device->outputs, &device->inputs};
    Text ptx = {0};
    size_t size = forms_add_kernel(&ptx, form, index);

    text_free(&ptx);
    CUDA(cuModuleGetFunction, (size_t)&kernel, (size_t)device->module, (size_t)arena_printf(arena, "form_%zu", index));
    CUDA(cuMemsetD8_v2, device->outputs, 0, FORM_OUTPUT_BYTES);
    CUDA(cuLaunchKernel, (size_t)kernel, FORM_BLOCKS, 1, 1, FORM_THREADS / FORM_BLOCKS, 1, 1, 0, 0, (size_t)args, 0);
    CUDA(cuMemcpyDtoH_v2, (size_t)outputs, device->outputs, size);
    return size;
}

static void record(Arena *arena, const Forms *forms, const char *cubin, FILE *dump)
{
    Device device = open_device(arena, cubin);
    void *outputs = arena_alloc(arena, 1, FORM_OUTPUT_BYTES);
    const Form *all = forms->forms.items;

    for (size_t line = 1, i = 0; line <= forms->lines.count; line++) {
        fputs(forms->lines.items[line - 1], stdout);
        for (const char *before = " # "; i < forms->forms.count && all[i].line == line; i++, before = " ") {
            size_t size = run_form(arena, &device, &all[i], i, outputs);
            printf("%s%s", before, forms_digest(arena, outputs, size));
            if (dump)
                fwrite(outputs, 1, size, dump);
        }
        putchar('\n');
    }
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: %s --ptx | CUBIN [OUTPUTS]\n", argv[0]);
        return 2;
    }

    Arena *arena = arena_new();
    Forms forms = forms_load(arena, FORMS_PATH);
    FILE *dump = argc > 2 ? fopen(argv[2], "wb") : NULL;
    if (strcmp(argv[1], "--ptx") == 0)
        print_ptx(&forms);
    else
        record(arena, &forms, argv[1], dump);
    arena_free(arena);
    return dump && fclose(dump) != 0 ? 3 : 0;
}
