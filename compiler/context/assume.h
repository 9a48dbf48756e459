/* All that a pass can learn of the launch.
 *
 * An assume_ function lets one copy of the kernel rely on a fact, and records that it does; the analyses then find it
 * in fn->assumed. A hint_ function records nothing, so its answer may steer a choice but never prove one safe. */
#ifndef COMPILER_CONTEXT_ASSUME_H
#define COMPILER_CONTEXT_ASSUME_H

#include "compiler/context/context.h"

/* All are borrowed. The lists name the variables that the host never rewrites, and those that it does. */
Known *known_new(Arena *arena, const LaunchFacts *launch, Strings frozen, Strings rewritten);

/* What is known without that fact. */
Known *known_without(const PassContext *ctx, Withheld fact);

/* False if the block is unknown. The driver enforces this one, as the block becomes .reqntid. */
bool assume_block(const PassContext *ctx, IrFunction *fn);
void assume_grid(const PassContext *ctx, IrFunction *fn);

/* Gives the bits of an integer parameter; false if they are unknown. */
bool assume_argument(const PassContext *ctx, IrFunction *fn, unsigned index, uint64_t *bits);

/* Gives the bits of so many bytes of a struct parameter; false unless all belong to known members. */
bool assume_struct_bytes(const PassContext *ctx, IrFunction *fn, unsigned index, uint64_t offset, unsigned bytes,
                         uint64_t *bits);

/* That the members of a variable stay as the host set them. The caller has asked analysis/reach.h. */
void assume_members(const PassContext *ctx, IrFunction *fn, const PtxVariable *variable);

/* That the parameters known to be buffers are distinct and aligned. */
void assume_buffers(const PassContext *ctx, IrFunction *fn);

/* That the launch has no more dynamic shared memory than hint_dynamic_shared_bytes. */
void assume_dynamic_shared(const PassContext *ctx, IrFunction *fn);

/* That the kernel gets the block and grid that `fn` now has, with so much dynamic shared memory, in place of the
 * source's launch. Returns what is known of that launch, for the context that adopts `fn`. */
Known *assume_relaunch(const PassContext *ctx, IrFunction *fn, uint32_t dynamic_shared_bytes);

/* That no block is larger. The driver enforces this one, as such a block would lack registers. */
void assume_threads(IrFunction *fn, unsigned most);

/* That a variable keeps its initialiser. The caller has asked hint_host_keeps, and analysis/reach.h. */
void assume_table(const PassContext *ctx, IrFunction *fn, PtxVariable *table);

bool hint_knows_launch(const PassContext *ctx);

/* The whole shape, which the kernel takes, and which no earlier run of the backend has changed. */
bool hint_may_relaunch(const PassContext *ctx);

/* The block that the kernel is launched with or requires; zero if unknown. */
Dim3 hint_block(const PassContext *ctx);

/* The threads in a block, or the most that there can be; 0 if nothing bounds them. */
unsigned hint_threads(const PassContext *ctx);
unsigned hint_dynamic_shared_bytes(const PassContext *ctx);

/* The static shared memory that the kernel can take on and still be launched; 0 if that cannot be known. */
unsigned hint_shared_room(const PassContext *ctx, const IrFunction *fn);

/* Whether the source declares the variable const. Finding out takes a run of the front end. */
bool hint_is_const(const PassContext *ctx, const PtxVariable *variable);

/* Whether the host is known to set the variable, or to hand out its address, whatever the source declares. */
bool hint_is_rewritten(const PassContext *ctx, const PtxVariable *variable);

/* Whether the host leaves the variable as it was initialised. */
bool hint_host_keeps(const PassContext *ctx, const PtxVariable *variable);

#endif
