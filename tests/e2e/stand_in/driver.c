/* A libcuda.so.1 that really runs PTX, on the simulator, so that whole programs can be captured with no GPU. It has one
 * context on each of two GPUs, does all work at once, and loads no cubin. A launch takes a microsecond for each thread.
 *
 *   STAND_IN_DEVICE=PATH   the program that device.c builds
 *   STAND_IN_PTX=TEXT      what to run, whatever image is loaded
 *   STAND_IN_NEWER=N       GPU N is of sm_99, not sm_90. It takes a line that opens with "//sm_99" for code, as a
 *                          fat binary may have other code for each GPU.
 *   STAND_IN_WORK=N        a launch takes as many times longer as its argument N says
 *   STAND_IN_IDLE=1        a launch does nothing
 */
#include "preload/driver.h"
#include "tests/e2e/stand_in/heap.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define DECLARE(name, parameters) int name parameters;
WRAPPED_FUNCTIONS(DECLARE)
CALLED_FUNCTIONS(DECLARE)
DECLARE(cuStreamBeginCapture_v2, (void *stream, int mode))
DECLARE(cuStreamEndCapture, (void *stream, void **graph))
DECLARE(cuInit, (unsigned flags))
DECLARE(cuDevicePrimaryCtxRetain, (void **context, int device))
DECLARE(cuCtxSetCurrent, (void *context))

enum { INVALID_VALUE = 1, INVALID_IMAGE = 200, INVALID_HANDLE = 400, LAUNCH_FAILED = 719 };
#define NEWER_MARK "//sm_99"
enum {
    GPUS = 2,
    MOST_MODULES = 8,
    MOST = 16,
    MOST_ALLOCATIONS = 1024,
    NAME_BYTES = 128,
    ARGUMENT_BYTES = 256,
    COMMAND_BYTES = 4096
};

typedef struct Module Module;

/* A variable or a kernel. A library's handle for a kernel is the address of `as_kernel`. */
typedef struct Symbol {
    bool is_kernel_handle, as_kernel;
    Module *module;
    char name[NAME_BYTES];
    size_t place, bytes, param_count;
    unsigned cluster; /* as in a Node, for launches that name none */
    Param params[MOST];
} Symbol;

struct Module {
    Module *older, *twin; /* a library's module on the second GPU */
    int gpu;
    char *image;
    char command[256];
    size_t count;
    Symbol symbols[MOST];
};

typedef struct Node {
    const struct Node *origin;
    NodeParams shape;
    void *params[MOST];
    uint8_t arguments[ARGUMENT_BYTES];
    unsigned cluster; /* its blocks along x, or 0 */
    bool is_disabled;
} Node;

/* Each node waits for the one before. An instance is a copy. */
typedef struct {
    size_t count;
    Node nodes[MOST];
} Graph;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *heap;
static int heap_fd;
static uint64_t heap_used = HEAP_ALIGN;
static _Atomic uint64_t now_ns;
static struct {
    uint64_t address, bytes;
} allocations[MOST_ALLOCATIONS];
static _Atomic size_t allocation_count;
static _Thread_local Graph *recording;
static _Thread_local int current_gpu;
static char contexts[GPUS];
static bool is_idle;

int cuInit(unsigned flags)
{
    is_idle = getenv("STAND_IN_IDLE");
    heap_fd = memfd_create("heap", 0);
    if (flags || ftruncate(heap_fd, HEAP_BYTES))
        return INVALID_VALUE;
    heap = mmap(NULL, HEAP_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, heap_fd, 0);
    return 0;
}

int cuGetProcAddress_v2(const char *name, void **found, int version, uint64_t flags, void *status)
{
    Dlsym *lookup = (Dlsym *)dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");

    (void)version, (void)flags, (void)status;
    return (*found = lookup(dlopen("libcuda.so.1", RTLD_NOW), name)) ? 0 : CU_NOT_FOUND;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    return device >= GPUS || !(*context = &contexts[device]);
}

int cuCtxSetCurrent(void *context)
{
    current_gpu = (int)((char *)context - contexts);
    return 0;
}

int cuCtxGetId(void *context, uint64_t *id)
{
    *id = 1 + (uint64_t)current_gpu;
    return context != NULL;
}

int cuCtxGetDevice(int *device)
{
    *device = current_gpu;
    return 0;
}

static bool is_newer(int gpu)
{
    const char *newer = getenv("STAND_IN_NEWER");

    return newer && *newer == '0' + gpu;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    *value = attribute == CU_CAPABILITY_MAJOR || is_newer(device) ? 9 : 0;
    return 0;
}

int cuDeviceGetName(char *name, int room, int device)
{
    snprintf(name, (size_t)room, "Stand-in");
    return device >= GPUS;
}

/* Neighbours touch, as they do on a GPU. */
int cuMemAlloc_v2(uint64_t *address, size_t bytes)
{
    pthread_mutex_lock(&lock);
    bool fits = bytes <= HEAP_BYTES - heap_used && allocation_count < MOST_ALLOCATIONS;
    if (fits) {
        allocations[allocation_count].address = *address = HEAP_ADDRESS + heap_used;
        allocations[allocation_count].bytes = bytes;
        allocation_count++;
        heap_used += (bytes + HEAP_ALIGN - 1) / HEAP_ALIGN * HEAP_ALIGN;
    }
    pthread_mutex_unlock(&lock);
    return fits ? 0 : CU_OUT_OF_MEMORY;
}

/* Only the newest can be freed, and its place is used again. */
int cuMemFree_v2(uint64_t address)
{
    if (!allocation_count || allocations[allocation_count - 1].address != address)
        return INVALID_VALUE;
    allocation_count--;
    heap_used = address - HEAP_ADDRESS;
    return 0;
}

int cuMemGetAddressRange_v2(uint64_t *start, size_t *bytes, uint64_t address)
{
    for (size_t i = 0; i < allocation_count; i++) {
        if (address - allocations[i].address < allocations[i].bytes) {
            *start = allocations[i].address;
            *bytes = allocations[i].bytes;
            return 0;
        }
    }
    return CU_NOT_FOUND;
}

/* Only of the type, the start and the size, in that order. */
int cuPointerGetAttributes(unsigned count, const int *asked, void **answers, uint64_t address)
{
    *(unsigned *)answers[0] = cuMemGetAddressRange_v2(answers[1], answers[2], address) ? 0 : 2;
    return count != 3 || !asked;
}

int cuMemcpyDtoHAsync_v2(void *to, uint64_t from, size_t bytes, void *stream)
{
    (void)stream;
    return !memcpy(to, heap + (from - HEAP_ADDRESS), bytes);
}

int cuMemcpyHtoDAsync_v2(uint64_t to, const void *from, size_t bytes, void *stream)
{
    (void)stream;
    return !memcpy(heap + (to - HEAP_ADDRESS), from, bytes);
}

static void read_symbols(Module *module, FILE *list)
{
    char line[2 * NAME_BYTES];

    while (fgets(line, sizeof line, list)) {
        char *rest = line, *kind = strsep(&rest, " "), *name = strsep(&rest, " ");
        size_t place = strtoul(rest, &rest, 10), bytes = strtoul(rest, NULL, 10);
        Symbol *symbol = &module->symbols[module->count];
        if (!strcmp(kind, "param")) {
            symbol[-1].params[symbol[-1].param_count++] = (Param){(uint32_t)place, (uint32_t)bytes};
            continue;
        }
        *symbol = (Symbol){.as_kernel = true, .module = module, .place = place, .bytes = bytes};
        snprintf(symbol->name, sizeof symbol->name, "%s", name);
        module->count++;
    }
}

/* An unloaded module's handles come again, as they may with a real driver. */
static Module *spare, *newest;
static _Atomic int module_count;

int cuModuleLoadData(void **handle, const void *image)
{
    if (module_count == MOST_MODULES)
        return CU_OUT_OF_MEMORY;
    Module *module = spare ? spare : calloc(1, sizeof *module);
    int fd = memfd_create("ptx", 0);
    uint64_t variables = 0;

    if (!spare) {
        module->older = newest;
        newest = module;
    }
    *module = (Module){module->older, .gpu = current_gpu, .image = strdup(getenv("STAND_IN_PTX") ?: image)};
    module_count++;
    spare = NULL;
    *handle = module;
    for (char *mark = module->image; is_newer(current_gpu) && (mark = strstr(mark, NEWER_MARK));)
        memset(mark, ' ', strlen(NEWER_MARK));
    if (*module->image == 0x7f || write(fd, module->image, strlen(module->image)) < 0 ||
        cuMemAlloc_v2(&variables, 16384))
        return INVALID_IMAGE;
    snprintf(module->command, sizeof module->command, "LD_PRELOAD= exec \"$STAND_IN_DEVICE\" /dev/fd/%d /dev/fd/%d %zu",
             heap_fd, fd, (size_t)(variables - HEAP_ADDRESS));
    FILE *list = popen(module->command, "r"); // NOLINT(cert-env33-c)
    read_symbols(module, list);
    return pclose(list) ? INVALID_IMAGE : 0;
}

/* Memory stays, but the modules no longer run, and the next is given the first one's handles. */
int cuDevicePrimaryCtxReset_v2(int device)
{
    for (Module *module = newest; module; module = module->older)
        (spare = module)->command[0] = '?';
    newest = NULL;
    return device;
}

int cuModuleUnload(void *module)
{
    ((Module *)module)->command[0] = '?';
    spare = module;
    module_count--;
    return 0;
}

int cuModuleGetFunction(void **function, void *handle, const char *name)
{
    Module *module = handle;

    for (size_t i = 0; i < module->count; i++)
        if (!strcmp(module->symbols[i].name, name))
            return !(*function = &module->symbols[i]);
    return CU_NOT_FOUND;
}

int cuModuleGetGlobal_v2(uint64_t *address, size_t *bytes, void *module, const char *name)
{
    Symbol *symbol;

    if (cuModuleGetFunction((void **)&symbol, module, name))
        return CU_NOT_FOUND;
    *address = HEAP_ADDRESS + symbol->place;
    *bytes = symbol->bytes;
    return 0;
}

/* A library's handle is one past its module's. */
int cuLibraryLoadData(void **library, const void *image, int *options, void **values, unsigned count, int *own_options,
                      void **own_values, unsigned own_count)
{
    int status = cuModuleLoadData(library, image);

    (void)options, (void)values, (void)count, (void)own_options, (void)own_values, (void)own_count;
    *library = (char *)*library + 1;
    return status;
}

/* The same code on the current GPU. */
static Module *module_here(Module *first)
{
    if (first->gpu != current_gpu && !first->twin)
        cuModuleLoadData((void **)&first->twin, first->image);
    return first->gpu == current_gpu ? first : first->twin;
}

int cuLibraryGetModule(void **module, void *library)
{
    return !(*module = module_here((Module *)((char *)library - 1)));
}

DECLARE(cuLibraryGetKernel, (void **kernel, void *library, const char *name))
int cuLibraryGetKernel(void **kernel, void *library, const char *name)
{
    int status = cuModuleGetFunction(kernel, (char *)library - 1, name);

    *kernel = status ? NULL : &((Symbol *)*kernel)->as_kernel;
    return status;
}

static Symbol *symbol_of(void *handle)
{
    return (Symbol *)((char *)handle - *(bool *)handle);
}

/* A library's kernel runs on any GPU, and a function only on its own. */
static Symbol *function_of(void *handle)
{
    Symbol *symbol = symbol_of(handle);

    return symbol == handle ? symbol : &module_here(symbol->module)->symbols[symbol - symbol->module->symbols];
}

int cuKernelGetFunction(void **function, void *kernel)
{
    *function = function_of(kernel);
    return *function == kernel ? INVALID_HANDLE : 0;
}

int cuKernelGetLibrary(void **library, void *kernel)
{
    *library = (char *)symbol_of(kernel)->module + 1;
    return symbol_of(kernel) == kernel ? INVALID_HANDLE : 0;
}

int cuFuncGetModule(void **module, void *function)
{
    *module = symbol_of(function)->module;
    return symbol_of(function) == function ? 0 : INVALID_HANDLE;
}

int cuFuncGetName(const char **name, void *function)
{
    *name = symbol_of(function)->name;
    return symbol_of(function) == function ? 0 : INVALID_HANDLE;
}

int cuFuncSetAttribute(void *function, int attribute, int value)
{
    if (attribute == CU_CLUSTER_WIDTH)
        function_of(function)->cluster = (unsigned)value;
    return !function || !attribute || value < 0;
}

int cuFuncGetAttribute(int *value, int attribute, void *function)
{
    *value = attribute == CU_CLUSTER_WIDTH ? (int)symbol_of(function)->cluster : 0;
    return 0;
}

int cuFuncGetParamInfo(void *function, size_t index, size_t *offset, size_t *bytes)
{
    const Symbol *symbol = function;

    *offset = symbol->params[index].offset;
    *bytes = symbol->params[index].bytes;
    return index < symbol->param_count ? 0 : INVALID_VALUE;
}

static void set_node(Node *node, const NodeParams *shape)
{
    Symbol *symbol = function_of(shape->function);

    for (size_t i = 0; i < symbol->param_count; i++) {
        Param param = symbol->params[i];
        memmove(node->arguments + param.offset,
                shape->params ? shape->params[i] : (char *)shape->extra[1] + param.offset, param.bytes);
        node->params[i] = node->arguments + param.offset;
    }
    node->shape = *shape;
    /* The driver gives both handles of a library's kernel, whichever it was given. */
    node->shape.kernel = shape->function == symbol ? shape->kernel : shape->function;
    node->shape.function = symbol;
    node->shape.params = node->params;
    node->shape.extra = NULL;
}

static int run_node(const Node *node)
{
    const Symbol *symbol = symbol_of(node->shape.function);
    const unsigned *grid = node->shape.grid, *block = node->shape.block;
    char command[COMMAND_BYTES];

    if (symbol->module->gpu != current_gpu)
        return INVALID_HANDLE;
    FILE *text = fmemopen(command, sizeof command, "w");
    fprintf(text, "%s %s %u %u %u %u %u %u %u %u", symbol->module->command, symbol->name, grid[0], grid[1], grid[2],
            block[0], block[1], block[2], node->shape.shared_bytes, node->cluster ?: symbol->cluster);
    for (size_t i = 0; i < symbol->param_count; i++)
        for (size_t at = 0; at < symbol->params[i].bytes; at++)
            fprintf(text, at ? "%02x" : " %02x", ((const uint8_t *)node->params[i])[at]);
    fclose(text);
    const char *work = getenv("STAND_IN_WORK");
    now_ns += UINT64_C(1000) * grid[0] * block[0] * (work ? *(const uint32_t *)node->params[*work - '0'] : 1);
    return pclose(popen(command, "r")) ? LAUNCH_FAILED : 0; // NOLINT(cert-env33-c)
}

static int launch(const NodeParams *params, unsigned cluster)
{
    Node alone = {0}, *node = recording ? &recording->nodes[recording->count++] : &alone;

    set_node(node, params);
    node->cluster = cluster;
    return recording ? 0 : run_node(node);
}

int cuLaunchKernel(void *function, SHAPE_PARAMETERS, void *stream, void **params, void **extra)
{
    (void)stream;
    return is_idle
               ? 0
               : launch(&(NodeParams){function, {gx, gy, gz}, {bx, by, bz}, shared_bytes, params, .extra = extra}, 0);
}

int cuLaunchKernelEx(const LaunchConfig *config, void *function, void **params, void **extra)
{
    NodeParams node = {function, .shared_bytes = config->shared_bytes, .params = params, .extra = extra};
    unsigned cluster = 0;

    memcpy(node.grid, config->grid, sizeof node.grid);
    memcpy(node.block, config->block, sizeof node.block);
    for (unsigned i = 0; i < config->attribute_count; i++)
        if (config->attributes[i].id == ATTRIBUTE_CLUSTER)
            cluster = config->attributes[i].value[0];
    return launch(&node, cluster);
}

int cuStreamBeginCapture_v2(void *stream, int mode)
{
    recording = calloc(1, sizeof *recording);
    return !stream || mode;
}

int cuStreamEndCapture(void *stream, void **graph)
{
    *graph = recording;
    recording = NULL;
    return !stream;
}

int cuStreamIsCapturing(void *stream, int *status)
{
    *status = stream && recording;
    return 0;
}

int cuGraphClone(void **clone, void *graph)
{
    const Graph *from = graph;
    Graph *to = *clone = calloc(1, sizeof *to);

    for (; to->count < from->count; to->count++) {
        set_node(&to->nodes[to->count], &from->nodes[to->count].shape);
        to->nodes[to->count].cluster = from->nodes[to->count].cluster;
        to->nodes[to->count].origin = &from->nodes[to->count];
    }
    return 0;
}

int cuGraphInstantiateWithFlags(void **instance, void *graph, uint64_t flags)
{
    return flags || cuGraphClone(instance, graph);
}

int cuGraphDestroy(void *graph)
{
    free(graph);
    return 0;
}

int cuGraphExecDestroy(void *instance)
{
    return cuGraphDestroy(instance);
}

/* Backwards, since no order is promised. */
int cuGraphGetNodes(void *handle, void **nodes, size_t *count)
{
    Graph *graph = handle;

    *count = graph->count;
    for (size_t i = 0; nodes && i < graph->count; i++)
        nodes[i] = &graph->nodes[graph->count - 1 - i];
    return 0;
}

int cuGraphGetEdges_v2(void *handle, void **from, void **to, uint64_t *kinds, size_t *count)
{
    Graph *graph = handle;

    *count = graph->count - 1;
    for (size_t i = 0; from && i < *count; i++) {
        from[i] = &graph->nodes[i];
        to[i] = &graph->nodes[i + 1];
        kinds[i] = 0;
    }
    return 0;
}

int cuGraphNodeGetType(void *node, int *type)
{
    *type = 0;
    return !node;
}

int cuGraphNodeFindInClone(void **twin, void *node, void *clone)
{
    Graph *graph = clone;

    for (size_t i = 0; i < graph->count; i++)
        if (graph->nodes[i].origin == node)
            return !(*twin = &graph->nodes[i]);
    return INVALID_VALUE;
}

int cuGraphKernelNodeGetParams_v2(void *node, NodeParams *params)
{
    *params = ((Node *)node)->shape;
    return 0;
}

int cuGraphKernelNodeGetAttribute(void *node, int attribute, void *value)
{
    if (attribute == ATTRIBUTE_CLUSTER && ((Node *)node)->cluster)
        memcpy(value, (unsigned[]){((Node *)node)->cluster, 1, 1}, sizeof(unsigned[3]));
    return 0;
}

int cuGraphKernelNodeSetParams_v2(void *node, const NodeParams *params)
{
    set_node(node, params);
    return 0;
}

int cuGraphExecKernelNodeSetParams_v2(void *instance, void *node, const NodeParams *params)
{
    return cuGraphNodeFindInClone(&node, node, instance) || cuGraphKernelNodeSetParams_v2(node, params);
}

int cuGraphNodeSetEnabled(void *instance, void *node, unsigned is_enabled)
{
    if (cuGraphNodeFindInClone(&node, node, instance))
        return INVALID_VALUE;
    ((Node *)node)->is_disabled = !is_enabled;
    return 0;
}

int cuGraphLaunch(void *instance, void *stream)
{
    const Graph *graph = instance;
    int status = 0;

    (void)stream;
    for (size_t i = 0; !status && i < graph->count; i++)
        status = graph->nodes[i].is_disabled ? 0 : run_node(&graph->nodes[i]);
    return status;
}

int cuEventCreate(void **event, unsigned flags)
{
    *event = malloc(sizeof(uint64_t));
    return flags != 0;
}

int cuEventRecord(void *event, void *stream)
{
    (void)stream;
    *(uint64_t *)event = now_ns;
    return 0;
}

int cuEventElapsedTime(float *ms, void *start, void *end)
{
    *ms = (float)(*(uint64_t *)end - *(uint64_t *)start) / 1e6F;
    return 0;
}

int cuStreamCreate(void **stream, unsigned flags)
{
    (void)flags;
    return !(*stream = &lock);
}

int cuStreamQuery(void *stream)
{
    (void)stream;
    return 0;
}

int cuStreamSynchronize(void *stream)
{
    return cuStreamQuery(stream);
}
