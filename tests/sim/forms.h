/* Instruction-level tests, recorded on a GPU and replayed on the simulator.
 *
 * Each line of the file is a snippet of PTX, then " # " and the recorded digest of each form that it stands for.
 * <a|b> is a choice, and $1 repeats what was picked for the first. Registers are named by a letter and a type:
 *   %as32 to %ns32   inputs: corner values, all pairs of them for a and b, and then random ones
 *   %os32 to %zs32   outputs
 *   %As32 to %Zs32   temporaries, all but
 *   %Ts32            the address of this warp's 512 inputs
 * The type "count" is a .u32 that suits a shift or a bit position. %mine points to 16 bytes of global memory that are
 * the thread's own, and %slot to 16 bytes of the shared array `tile`. */
#ifndef TESTS_SIM_FORMS_H
#define TESTS_SIM_FORMS_H

#include "common/base/text.h"
#include "common/base/vec.h"

#include <stdint.h>

#define FORMS_PATH "tests/sim/data/forms.txt"

/* A form's kernel takes the address of the outputs and that of the inputs, and runs in blocks of one warp. */
enum { FORM_BLOCKS = 64, FORM_THREADS = 32 * FORM_BLOCKS, FORM_OUTPUTS = 12 };
enum { FORM_OUTPUT_BYTES = FORM_THREADS * (8 * FORM_OUTPUTS + 16) };

typedef struct {
    const char *snippet;
    const char *digest; /* NULL if none was recorded */
    unsigned line;
} Form;

typedef struct {
    Strings lines; /* without their digests */
    VEC(Form) forms;
} Forms;

/* Aborts if the file cannot be read. */
Forms forms_load(Arena *arena, const char *path);

/* Appends a kernel named form_INDEX. Returns how many bytes of its outputs count. */
size_t forms_add_kernel(Text *ptx, const Form *form, size_t index);
extern const char forms_ptx_header[];

void *forms_inputs(Arena *arena, size_t *size);
const char *forms_digest(Arena *arena, const void *outputs, size_t size);

#endif
