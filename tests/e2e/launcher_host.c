/* Launches the export of tests/kernels/backend/launcher.yaml with each of its facts broken in turn, and prints which
 * kernel ran. With a real driver it checks the outputs too; launcher_driver.c stands in where there is none. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

#include "out/winner.h"

enum { WORDS = 1024, BYTES = WORDS * sizeof(unsigned) };

typedef struct {
    CUdeviceptr out, in;
    const uint64_t *lengths;
    unsigned grid, block, shared_bytes;
    int n;
    unsigned factor; /* one more than the place of 2 in the table */
} Call;

static KfarmLauncher launcher;
static unsigned launches;

static void check(CUresult result, const char *what)
{
    if (result != CUDA_SUCCESS) {
        printf("%s: error %d\n", what, (int)result);
        exit(1);
    }
}

static int is_right(Call call, const unsigned *in)
{
    unsigned out[WORDS], count = call.grid * call.block, counted;
    CUdeviceptr counter;

    check(cuMemcpyDtoH(out, call.out, count * sizeof *out), "reading");
    check(cuModuleGetGlobal(&counter, NULL, launcher.module, "launches"), "finding the counter");
    check(cuMemcpyDtoH(&counted, counter, sizeof counted), "reading the counter");
    for (unsigned i = 0; i < count; i++) {
        unsigned first = in[i] * call.factor + call.grid * 1000 + call.block;
        if (out[i] != first + (call.out == call.in ? first : in[i]) % (unsigned)call.n)
            return 0;
    }
    return counted == launches;
}

static void try_call(const char *name, Call call)
{
    unsigned in[WORDS / 2];
    void *args[] = {&call.out, &call.in, &call.n};

    for (unsigned i = 0; i < WORDS / 2; i++)
        in[i] = 11 * i + launches;
    check(cuMemcpyHtoD(call.in, in, sizeof in), "writing");
    check(kfarm_launch(&launcher, (unsigned[]){call.grid, 1, 1}, (unsigned[]){call.block, 1, 1}, call.shared_bytes,
                       NULL, args, call.lengths),
          name);
    launches++;
    printf("%s: %s%s\n", name, launcher.ran_winner ? "winner" : "original",
           getenv("NO_KERNEL_RUNS") || is_right(call, in) ? "" : ", wrong");
}

#define TRY(name, change)     \
    do {                      \
        Call call = tuned;    \
        change;               \
        try_call(name, call); \
    } while (0)

int main(void)
{
    Call tuned = {.grid = 2, .block = 64, .n = 7, .factor = 2};
    const uint64_t lengths[] = {512, 512, 0}, longer[] = {BYTES, 512, 0};
    const int order[] = {0, 1, 2, 3, 4, 5, 6, 7};
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUdeviceptr table;

    check(cuInit(0), "starting");
    check(cuDeviceGet(&device, 0), "finding a GPU");
    check(cuDevicePrimaryCtxRetain(&context, device), "making a context");
    check(cuCtxSetCurrent(context), "entering it");
    check(cuModuleLoad(&module, "out/" KFARM_LAUNCHER_FILE), "loading");
    check(kfarm_launcher_open(&launcher, &kfarm_winner, module), "opening");
    check(cuMemAlloc(&tuned.out, BYTES), "allocating");
    check(cuMemAlloc(&tuned.in, BYTES), "allocating");

    try_call("as tuned", tuned);
    TRY("another block", call.block = 128);
    TRY("another grid", call.grid = 3);
    TRY("another argument", call.n = 5);
    TRY("dynamic shared memory", call.shared_bytes = 60000);
    TRY("misaligned", call.in += 4);
    TRY("one buffer", call.in = call.out);
    TRY("one allocation", call.in = call.out + BYTES / 2);
    TRY("one allocation, apart", (call.in = call.out + BYTES / 2, call.lengths = lengths));
    TRY("one allocation, overlapping", (call.in = call.out + BYTES / 2, call.lengths = longer));
    try_call("as tuned again", tuned);
    check(cuModuleGetGlobal(&table, NULL, module, "order"), "finding the table");
    check(cuMemcpyHtoD(table, order, sizeof order), "rewriting it");
    TRY("rewritten table", call.factor = 3);
    return 0;
}
