/* A toolchain: a front end (NVRTC or clang) and maybe ptxas. Its name is what series follow, and its hashes are
 * what the compile cache trusts. */
#ifndef COMPILER_TOOLCHAIN_TOOLCHAIN_H
#define COMPILER_TOOLCHAIN_TOOLCHAIN_H

#include "common/data/job.h"

typedef struct {
    ToolchainOffer offer;
    const char *nvrtc, *builtins, *clang, *ptxas; /* each may be NULL */
    /* For the sources that need or ask for them; each may be NULL. They are no part of the hashes: a build lists what
     * it read of them (FrontOutput). */
    const char *nvcc, *host_compiler, *spare_clang;
    const char *triton;        /* the folder of its own Triton package, or NULL */
    const char *stand_in_arch; /* what its clang compiles for in place of a later one; may be NULL */
    Strings include_dirs;
    const char *headers_hash; /* of the names, sizes and times under the include folders */
    const char *stamp;        /* likewise, of the binaries */
    bool has_script;          /* its ptxas or clang is one, so that no hash tells what will run */
    Strings flags;            /* ahead of every variant's own */
} Toolchain;

typedef VEC(Toolchain) Toolchains;

extern const Record toolchain_record;

/* `spec` is "clang", a clang program, a toolkit, conda or pip prefix, or a folder with Triton. NULL takes
 * $KFARM_TOOLCHAIN, else the first toolkit in the usual places, else clang. What is slow to learn is kept in the folder
 * `memo`, unless that is NULL. */
bool toolchain_open(Arena *arena, const char *spec, const char *memo, Toolchain *toolchain, Error *err);

/* Fills in all but the paths and flags. */
bool toolchain_learn(Arena *arena, const char *memo, Toolchain *toolchain, Error *err);

/* Of the names, sizes and times of these files, and of those below these folders. */
Hash toolchain_stamp(Arena *arena, Strings roots);

/* Such as 3.6.0, for the folder of a Triton package. */
const char *toolchain_triton_release(Arena *arena, const char *package);

/* The programs and libraries that its hash is of. */
Strings toolchain_binaries(Arena *arena, const Toolchain *toolchain);

/* Whether a binary was replaced since then. */
bool toolchain_has_changed(const Toolchain *toolchain);

void toolchain_copy(Arena *arena, const Toolchain *from, Toolchain *to);

/* A spec for each toolchain in the usual places, the default first. */
Strings toolchain_discover(Arena *arena);

/* What a sandboxed compile must be able to read. */
Strings toolchain_folders(Arena *arena, const Toolchain *toolchain);

#endif
