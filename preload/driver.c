#include "preload/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum { STREAM_LEGACY = 1, CAPTURE_RELAXED = 2, PATIENCE_SECONDS = 20, POLL_MICROSECONDS = 50, RESETS_SHIFT = 32 };

static Driver functions;
static _Atomic uint64_t resets;

Dlsym *real_dlsym(void)
{
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
    static Dlsym *_Atomic found;

    for (size_t i = 0; !found && i < sizeof versions / sizeof *versions; i++)
        found = (Dlsym *)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    return found;
}

static int missing(void)
{
    return CU_NOT_FOUND;
}

static void *find(void *library, const char *name)
{
    void *function = library ? real_dlsym()(library, name) : NULL;

    return function ? function : (void *)missing;
}

static void open_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);

#define FIND(name) *(void **)&functions.name = find(library, #name);
#define FIND_TYPED(name, parameters) FIND(name)
    WRAPPED_FUNCTIONS(FIND_TYPED)
    CALLED_FUNCTIONS(FIND_TYPED)
    GRAPH_CHANGES(FIND)
    dlerror();
}

const Driver *driver(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, open_driver);
    return &functions;
}

int driver_context_id(void *context, uint64_t *id)
{
    int status = driver()->cuCtxGetId(context, id);

    if (!status)
        *id += resets << RESETS_SHIFT;
    return status;
}

void driver_note_reset(void)
{
    resets++;
}

int driver_launch(const Call *call)
{
    const uint32_t *grid = call->shape.grid, *block = call->shape.block;

    if (call->instance)
        return driver()->cuGraphLaunch(call->instance, call->stream);
    if (call->config) {
        LaunchConfig config = *call->config;
        memcpy(config.grid, grid, sizeof config.grid);
        memcpy(config.block, block, sizeof config.block);
        config.shared_bytes = call->shape.shared_bytes;
        config.stream = call->stream;
        return driver()->cuLaunchKernelEx(&config, call->function, call->params, call->extra);
    }
    if (call->shape.cooperative)
        return driver()->cuLaunchCooperativeKernel(call->function, grid[0], grid[1], grid[2], block[0], block[1],
                                                   block[2], call->shape.shared_bytes, call->stream, call->params);
    return driver()->cuLaunchKernel(call->function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                    call->shape.shared_bytes, call->stream, call->params, call->extra);
}

int driver_relax(void)
{
    int mode = CAPTURE_RELAXED;

    driver()->cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

void driver_restore(int mode)
{
    driver()->cuThreadExchangeStreamCaptureMode(&mode);
}

bool driver_stream_runs(void *stream)
{
    int status = 0;

    /* The legacy default stream is never recorded, and to ask is a large part of what a launch costs here. */
    return (uintptr_t)stream <= STREAM_LEGACY || (!driver()->cuStreamIsCapturing(stream, &status) && !status);
}

bool driver_await(void *stream)
{
    time_t deadline = time(NULL) + PATIENCE_SECONDS;
    int status;

    while ((status = driver()->cuStreamQuery(stream)) == CU_NOT_READY && time(NULL) < deadline)
        usleep(POLL_MICROSECONDS);
    return !status;
}

bool driver_read(void *to, uint64_t from, size_t bytes, void *stream)
{
    return !driver()->cuMemcpyDtoHAsync_v2(to, from, bytes, stream) && !driver()->cuStreamSynchronize(stream);
}

bool driver_write(uint64_t to, const void *from, size_t bytes, void *stream)
{
    return !driver()->cuMemcpyHtoDAsync_v2(to, from, bytes, stream) && !driver()->cuStreamSynchronize(stream);
}
