/* What the runner needs of a GPU or of the simulator. A function that takes an outcome reports its failure there.
 * The others cannot fail by themselves: if the device breaks, `broken` says how, and they do nothing more. */
#ifndef AGENT_RUN_DEVICE_H
#define AGENT_RUN_DEVICE_H

#include "agent/run/calls.h"
#include "agent/run/outcome.h"

typedef struct {
    union {
        uint64_t address; /* on a GPU */
        char *host;       /* on the simulator */
    };
    uint64_t bytes;
} Memory;

typedef struct {
    Memory to, from;
} Restore;

typedef VEC(Restore) Restores;

/* One pass over two buffers. `unlike` is zero only if they surely match; the host then judges the rest.
 * Without a tolerance it counts the units that differ, as digest_unit sizes them. */
typedef struct {
    uint64_t unlike, digest;
} Scan;

typedef struct {
    const char *name;
    Texture texture;
    DType type;
    Memory memory;
    bool may_change; /* each launch must see what those before it stored in the memory */
} BoundTexture;

typedef struct Device Device;

struct Device {
    char broken[256];
    void (*close)(Device *device);

    bool (*allocate)(Device *device, uint64_t bytes, Memory *memory);
    void (*release)(Device *device, Memory memory);
    void (*write)(Device *device, Memory to, uint64_t offset, const void *bytes, size_t size);
    void (*read)(Device *device, Memory from, uint64_t offset, void *bytes, size_t size);
    void (*copy)(Device *device, Memory to, Memory from);
    /* May be NULL, and gives false for a fill that it leaves to the host. */
    bool (*fill)(Device *device, Memory to, const Fill *fill, DType type);
    /* May be NULL. Copies from the memory that another process has lent under this name. */
    bool (*borrow)(Device *device, Memory to, const char *loan, Error *err);
    /* The digest is that of `got`, as digest_units gives it. */
    Scan (*scan)(Device *device, Memory got, Memory want, DType type, Tolerance tolerance);

    /* The order and the code are borrowed until `unload`, which follows even a failed load. */
    bool (*load)(Device *device, const Order *order, const Text *code, json_t *outcome);
    void (*unload)(Device *device);
    bool (*find_variable)(Device *device, const char *symbol, Memory *memory);
    /* Makes a buffer an argument of the loaded kernel, and gives the pointer that the kernel gets. */
    uint64_t (*bind)(Device *device, const char *name, Memory memory);
    bool (*bind_texture)(Device *device, const BoundTexture *texture, uint64_t *handle, json_t *outcome);
    /* Replaces the address in `passed` by the argument's tensor map. */
    bool (*encode_tensor_map)(Device *device, const Arg *arg, Passed *passed, json_t *outcome);
    /* Makes the launches in order, within one timeout. */
    bool (*launch)(Device *device, ReadyCalls calls, json_t *outcome);
    /* Adds the time; may be NULL. `restores` undoes what a launch does to its own inputs. */
    bool (*measure)(Device *device, ReadyCalls calls, Restores restores, json_t *outcome);
};

#endif
