#include "agent/run/sim_device.h"

#include "agent/run/check.h"
#include "agent/run/sim_estimate.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    Device device;
    uint64_t allocated;
    const Order *order;
    const Text *code;
    Sim *sim;
} SimDevice;

static void close_device(Device *device)
{
    free(device);
}

/* The kernel grants more than it has and kills later, so the refusal must come from here. */
static bool allocate(Device *device, uint64_t bytes, Memory *memory)
{
    SimDevice *self = (SimDevice *)device;
    uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);

    if (self->allocated + bytes > installed / 2)
        return false;
    *memory =
        (Memory){.host = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), .bytes = bytes};
    if (memory->host == MAP_FAILED)
        return false;
    self->allocated += bytes;
    return true;
}

static void release(Device *device, Memory memory)
{
    ((SimDevice *)device)->allocated -= memory.bytes;
    munmap(memory.host, memory.bytes);
}

static void write_memory(Device *device, Memory to, uint64_t offset, const void *bytes, size_t size)
{
    (void)device;
    memcpy(to.host + offset, bytes, size);
}

static void read_memory(Device *device, Memory from, uint64_t offset, void *bytes, size_t size)
{
    (void)device;
    memcpy(bytes, from.host + offset, size);
}

static void copy(Device *device, Memory to, Memory from)
{
    write_memory(device, to, 0, from.host, from.bytes);
}

static Scan scan(Device *device, Memory got, Memory want, DType type, Tolerance tolerance)
{
    (void)device, (void)tolerance;
    return (Scan){.unlike = memcmp(got.host, want.host, got.bytes) != 0,
                  .digest = digest_units(got.host, got.bytes, digest_unit(type))};
}

static Sim *open_module(const Order *order, const Text *code, Error *err)
{
    const char *source = order->variant.files.items[0].path;
    bool users_ptx = text_ends_with(source, ".ptx") && order->variant.backend == BACKEND_VENDOR;
    SimOptions options = {.sm = arch_number(order->arch),
                          .threads = order->threads,
                          .all_checks = !order->options.memory_checks_only,
                          .contract = order->build.contract,
                          .source = users_ptx ? NULL : source};

    return sim_new(users_ptx ? source : "PTX", code->data, &options, err);
}

static bool load(Device *device, const Order *order, const Text *code, json_t *outcome)
{
    SimDevice *self = (SimDevice *)device;
    Error err;

    self->order = order;
    self->code = code;
    self->sim = open_module(order, code, &err);
    return self->sim || outcome_set(outcome, STATUS_UNSUPPORTED, "%s", err.text);
}

static void unload(Device *device)
{
    SimDevice *self = (SimDevice *)device;

    if (self->sim)
        sim_free(self->sim);
    self->sim = NULL;
}

static bool find_variable(Device *device, const char *symbol, Memory *memory)
{
    size_t size = 0;

    memory->host = sim_variable(((SimDevice *)device)->sim, symbol, &size);
    memory->bytes = size;
    return memory->host != NULL;
}

static uint64_t bind_buffer(Device *device, const char *name, Memory memory)
{
    return sim_map(((SimDevice *)device)->sim, name, memory.host, memory.bytes);
}

static bool launch(Device *device, void **args, json_t *outcome)
{
    SimDevice *self = (SimDevice *)device;
    const Launch *shape = &self->order->variant.launch;
    SimLaunch request = {.entry = self->order->build.symbol,
                         .grid = shape->grid,
                         .block = shape->block,
                         .dynamic_shared_bytes = shape->shared_bytes,
                         .args = args,
                         .timeout_seconds = self->order->options.timeout_seconds};
    SimReport report = {0};

    sim_launch(self->sim, &request, &report);
    if (report.printed && *report.printed)
        outcome_remark(outcome, "the kernel printed: %s", report.printed);
    if (report.status == STATUS_FAULT)
        outcome_set_fault(outcome, report.fault, report.line);
    if (report.status != STATUS_PASS)
        return outcome_set(outcome, report.status, "%s", report.message);
    json_set_int(outcome, "thread_instructions", (int64_t)report.thread_instructions);
    json_set_figure(outcome, "sim_seconds", report.seconds);
    json_set_bool(outcome, "contracted", report.contracted);
    json_set_bool(outcome, "approximated", report.approximated);
    return true;
}

/* The module is loaded anew, since the checked launch may have changed its variables. */
static bool measure(Device *device, void **args, Restores restores, json_t *outcome)
{
    const SimDevice *self = (SimDevice *)device;
    Error err;
    Sim *sim = self->order->options.no_estimate ? NULL : open_module(self->order, self->code, &err);

    (void)args, (void)restores;
    if (sim)
        sim_estimate_order(sim, self->order, outcome);
    sim_free(sim);
    return true;
}

Device *sim_device_new(void)
{
    SimDevice *self = memory_new(1, sizeof *self);

    self->device = (Device){.close = close_device,
                            .allocate = allocate,
                            .release = release,
                            .write = write_memory,
                            .read = read_memory,
                            .copy = copy,
                            .scan = scan,
                            .load = load,
                            .unload = unload,
                            .find_variable = find_variable,
                            .bind = bind_buffer,
                            .launch = launch,
                            .measure = measure};
    return &self->device;
}
