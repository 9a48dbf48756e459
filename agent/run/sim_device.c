#include "agent/run/sim_device.h"

#include "agent/run/check.h"
#include "agent/run/sim_estimate.h"
#include "common/data/result.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LEAST_SECONDS 1e-9 /* none would mean no limit */
enum { MAX_PRINTED_BYTES = 4096 };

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
    unsigned unit = digest_unit(type);
    Mismatch mismatch = {.differing = count_unlike_units(got.host, want.host, got.bytes, unit)};

    (void)device;
    if (mismatch.differing && tolerance.given) {
        mismatch.differing = 0;
        check_elements(&(Arg){.type = type, .tolerance = tolerance}, 0, got.bytes / dtype_size(type), got.host,
                       want.host, &mismatch);
    }
    return (Scan){mismatch.differing, digest_units(got.host, got.bytes, unit)};
}

Sim *sim_device_load(const Order *order, const Text *code, Error *err)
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

    if (text_ends_with(order->variant.files.items[0].path, ".cubin"))
        return outcome_set(outcome, STATUS_UNSUPPORTED, "the simulator runs PTX, and a cubin has none; use --on gpu");
    self->order = order;
    self->code = code;
    self->sim = sim_device_load(order, code, &err);
    return self->sim || outcome_set(outcome, STATUS_UNSUPPORTED, "%s", err.text);
}

static void unload(Device *device)
{
    SimDevice *self = (SimDevice *)device;

    if (self->sim)
        sim_free(self->sim);
    self->sim = NULL;
}

static bool *find_padding(const Arg *arg)
{
    bool *padding = memory_new(arg->struct_bytes, sizeof(bool));

    memset(padding, true, arg->struct_bytes);
    VEC_FOR_EACH (field, arg->fields)
        memset(padding + field->offset, false, field_length(arg, field) * dtype_size(field->type));
    return padding;
}

/* In a case that names no output, any buffer but one of raw bytes may be meant as one. */
static bool is_workspace(const Launch *launch, const Arg *buffer)
{
    bool has_outputs = false;
    const Arg *arg;

    for (size_t i = 0; (arg = launch_arg(launch, i)); i++)
        has_outputs |= arg->output;
    return !buffer->output && (has_outputs || dtype_size(buffer->type) == 1);
}

/* Tells the simulator where the buffer or variable of this name may hold undefined bits. */
static void describe_layout(const SimDevice *self, const char *name, Memory memory)
{
    const Launch *launch = &self->order->variant.launch;
    const Arg *arg;

    for (size_t i = 0; (arg = launch_arg(launch, i)); i++) {
        if (!text_equal(arg->name, name))
            continue;
        bool *padding = arg->struct_bytes ? find_padding(arg) : NULL;
        sim_set_layout(self->sim, memory.host, &(SimLayout){padding, arg->struct_bytes, !is_workspace(launch, arg)});
        free(padding);
    }
}

static bool find_variable(Device *device, const char *symbol, Memory *memory)
{
    SimDevice *self = (SimDevice *)device;
    size_t size = 0;

    memory->host = sim_variable(self->sim, symbol, &size);
    memory->bytes = size;
    VEC_FOR_EACH (arg, self->order->variant.launch.globals) {
        const ModuleVariable *variable = build_variable(&self->order->build, arg->name);
        if (memory->host && variable && text_equal(variable->symbol, symbol))
            describe_layout(self, arg->name, *memory);
    }
    return memory->host != NULL;
}

static uint64_t bind_buffer(Device *device, const char *name, Memory memory)
{
    SimDevice *self = (SimDevice *)device;
    uint64_t address = sim_map(self->sim, name, memory.host, memory.bytes);

    describe_layout(self, name, memory);
    return address;
}

static bool bind_texture(Device *device, const BoundTexture *bound, uint64_t *handle, json_t *outcome)
{
    Sim *sim = ((SimDevice *)device)->sim;

    (void)outcome;
    *handle = sim_texture(sim, sim_map(sim, bound->name, bound->memory.host, bound->memory.bytes), &bound->texture);
    return true;
}

static bool encode_tensor_map(Device *device, const Arg *arg, Passed *passed, json_t *outcome)
{
    (void)device, (void)outcome;
    sim_tensor_map(passed->words[0], &arg->tensor_map, passed->words);
    return true;
}

/* An estimate of the registers never decides a status. */
static uint64_t resident_blocks(const Order *order, const ReadyCall *call)
{
    const ArchLimits *arch = arch_limits(arch_number(order->arch));
    const Resources *resources = &call->kernel->resources;

    if (!arch)
        return 0;
    return (uint64_t)order->variant.launch.sm_count *
           occupancy_blocks(arch, (unsigned)dim3_count(call->block), order->build.estimated ? 0 : resources->registers,
                            (uint64_t)resources->shared_bytes + call->shared_bytes);
}

/* Adds what the launch did to `total`. */
static bool launch_one(const SimDevice *self, const ReadyCall *call, bool next_is_early, SimReport *total,
                       Text *printed, json_t *outcome)
{
    SimLaunch request = sim_launch_of(call, fmax(self->order->options.timeout_seconds - total->seconds, LEAST_SECONDS));
    SimReport report = {0};

    request.resident_blocks = resident_blocks(self->order, call);
    request.next_is_early = next_is_early;
    sim_launch(self->sim, &request, &report);
    if (report.printed && printed->length < MAX_PRINTED_BYTES)
        text_add(printed, report.printed);
    total->thread_instructions += report.thread_instructions;
    total->seconds += report.seconds;
    total->contracted |= report.contracted;
    total->approximated |= report.approximated;
    if (report.status == STATUS_FAULT)
        outcome_set_fault(outcome, report.fault, report.line);
    return report.status == STATUS_PASS || outcome_set(outcome, report.status, "%s", report.message);
}

static bool launch(Device *device, ReadyCalls calls, json_t *outcome)
{
    SimReport total = {0};
    Text printed = {0};
    bool ok = true;

    VEC_FOR_EACH (call, calls) {
        bool next_is_early = call + 1 < calls.items + calls.count && call[1].early;

        ok = ok && (launch_one((SimDevice *)device, call, next_is_early, &total, &printed, outcome) ||
                    calls_blame(calls, call, outcome));
    }
    if (printed.length)
        outcome_remark(outcome, "the kernel printed: %s", printed.data);
    text_free(&printed);
    if (!ok)
        return false;
    json_set_int(outcome, "thread_instructions", (int64_t)total.thread_instructions);
    json_set_figure(outcome, "sim_seconds", total.seconds);
    json_set_bool(outcome, "contracted", total.contracted);
    json_set_bool(outcome, "approximated", total.approximated);
    return true;
}

/* The module is loaded anew, since the checked launch may have changed its variables. */
static bool measure(Device *device, ReadyCalls calls, Restores restores, json_t *outcome)
{
    const SimDevice *self = (SimDevice *)device;
    Order order = *self->order;
    Text code = {.data = self->code->data + order.twin_code_at, .length = self->code->length - order.twin_code_at};
    Error err;

    (void)calls, (void)restores;
    if (order.twin_problem)
        outcome_remark(outcome, NO_ESTIMATE_REMARK "the build for the gpu sizes failed (%s)", order.twin_problem);
    if (order.twin_problem || order.options.no_estimate)
        return true;
    if (order.twins.count)
        order.build = order.twins.items[0];

    Sim *sim = sim_device_load(&order, &code, &err);
    if (sim)
        sim_estimate_order(sim, &order, code.data, outcome);
    sim_free(sim);
    return true;
}

bool sim_device_count(const Order *order, const Text *code, json_t *outcome, Error *err)
{
    Sim *sim = sim_device_load(order, code, err);
    bool ok = sim && sim_estimate_work(sim, order, outcome, err);

    sim_free(sim);
    return ok;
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
                            .bind_texture = bind_texture,
                            .encode_tensor_map = encode_tensor_map,
                            .launch = launch,
                            .measure = measure};
    return &self->device;
}
