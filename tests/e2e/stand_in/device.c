/* The stand-in driver's device: a process that reads PTX, and runs one launch on the simulator.
 *
 *   device HEAP PTX BASE                       puts the module's variables at BASE, and lists them and its kernels
 *   device HEAP PTX BASE KERNEL SHAPE... HEX...   launches, with a grid, block, shared bytes, cluster and arguments
 *
 * One module must reach another's variables, so they all lie in the heap. */
#include "agent/sim/sim.h"
#include "common/base/file.h"
#include "tests/e2e/stand_in/heap.h"
#include "workflows/capture/variables.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { KERNEL_AT = 4, SHAPE_AT, SHAPE_NUMBERS = 8, ARGUMENTS_AT = SHAPE_AT + SHAPE_NUMBERS };

static uint64_t round_up(uint64_t bytes, uint64_t align)
{
    return (bytes + align - 1) / align * align;
}

static void describe(const PtxModule *module, Strings names, Numbers places, char *heap)
{
    for (size_t i = 0; i < names.count; i++) {
        const PtxVariable *variable = ptx_find_variable(module, names.items[i]);
        if (variable->bytes)
            memcpy(heap + places.items[i], variable->bytes, variable->initialised);
        printf("variable %s %zu %zu\n", variable->name, (size_t)places.items[i], (size_t)variable->size);
    }
    VEC_FOR_EACH (function, module->functions) {
        uint64_t offset = 0;
        printf("kernel %s 0 0\n", (*function)->name);
        VEC_FOR_EACH (param, (*function)->params) {
            offset = round_up(offset, (*param)->align);
            printf("param - %zu %zu\n", (size_t)offset, (size_t)(*param)->size);
            offset += (*param)->size;
        }
    }
}

static void *from_hex(Arena *arena, const char *hex)
{
    uint8_t *bytes = arena_alloc(arena, strlen(hex), 1);

    for (size_t i = 0; hex[2 * i]; i++)
        bytes[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
    return bytes;
}

static bool launch(Arena *arena, Sim *sim, int argc, char **argv, Error *err)
{
    void **args = ARENA_ARRAY(arena, void *, (size_t)argc);
    uint32_t shape[SHAPE_NUMBERS];
    SimReport report = {0};

    for (int i = 0; i < SHAPE_NUMBERS; i++)
        shape[i] = (uint32_t)strtoul(argv[SHAPE_AT + i], NULL, 10);
    for (int i = ARGUMENTS_AT; i < argc; i++)
        args[i - ARGUMENTS_AT] = from_hex(arena, argv[i]);
    sim_launch(sim,
               &(SimLaunch){.entry = argv[KERNEL_AT],
                            .grid = {shape[0], shape[1], shape[2]},
                            .block = {shape[3], shape[4], shape[5]},
                            .cluster = {shape[7], shape[7] != 0, shape[7] != 0},
                            .dynamic_shared_bytes = shape[6],
                            .args = args},
               &report);
    return report.status == STATUS_PASS || error_input(err, "%s", report.message);
}

static bool serve(Arena *arena, int argc, char **argv, Error *err)
{
    char *heap = mmap(NULL, HEAP_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[1], O_RDWR), 0);
    uint64_t next = strtoull(argv[3], NULL, 10);
    Strings names = {0};
    Numbers places = {0};
    Text text = {0};
    bool has_read = file_read(argv[2], HEAP_BYTES, &text, err);
    PtxModule *module = ptx_parse(arena, "PTX", text_finish(&text, arena), err);

    if (!has_read || !module)
        return false;
    VEC_FOR_EACH (variable, module->variables) {
        if ((*variable)->space != SPACE_GLOBAL && (*variable)->space != SPACE_CONST)
            continue;
        VEC_PUSH(arena, names, (*variable)->name);
        VEC_PUSH(arena, places, next);
        next += round_up((*variable)->size, HEAP_ALIGN);
    }
    if (argc <= KERNEL_AT) {
        describe(module, names, places, heap);
        return true;
    }
    if (!variables_make_indirect(arena, module, names, err))
        return false;
    ptx_print(module, &text);
    Sim *sim = sim_new("PTX", text_finish(&text, arena), &(SimOptions){.sm = 90, .threads = 1, .contract = true}, err);
    while (sim && sim_map(sim, "heap", heap, HEAP_BYTES) < HEAP_ADDRESS)
        continue;
    for (size_t i = 0, size; sim && i < names.count; i++)
        *(uint64_t *)sim_variable(sim, names.items[i], &size) = HEAP_ADDRESS + places.items[i];
    bool ok = sim && launch(arena, sim, argc, argv, err);
    sim_free(sim);
    return ok;
}

int main(int argc, char **argv)
{
    Arena *arena = arena_new();
    Error err;
    bool ok = serve(arena, argc, argv, &err);

    if (!ok)
        fprintf(stderr, "stand-in: %s\n", err.text);
    arena_free(arena);
    return !ok;
}
