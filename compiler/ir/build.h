/* Makes instructions at one place in a function. */
#ifndef COMPILER_IR_BUILD_H
#define COMPILER_IR_BUILD_H

#include "compiler/ir/ir.h"

typedef struct {
    IrFunction *fn;
    IrBlock *block;
    IrInstr *before; /* NULL: the end of the block */
    const PtxLoc *loc;
    unsigned line;
} Builder;

/* New instructions take the source line of `instr`. Both go past the block's phis where they must. */
Builder build_before(IrFunction *fn, IrInstr *instr);
Builder build_after(IrFunction *fn, IrInstr *instr);

/* An instruction with one result of `bits`, or with none if that is 0. */
IrInstr *build_instr(Builder *b, IrOp op, unsigned bits, unsigned arg_count, IrValue *const *args);
void build_place(Builder *b, IrInstr *instr);

IrValue *build_binary(Builder *b, IrOp op, bool is_signed, IrValue *left, IrValue *right);

/* An unsigned operation with a constant on the right. */
IrValue *build_with(Builder *b, IrOp op, IrValue *left, uint64_t right);
IrValue *build_resize(Builder *b, IrValue *value, unsigned bits, bool is_signed);
IrValue *build_select(Builder *b, IrValue *condition, IrValue *then, IrValue *otherwise);
IrValue *build_pack(Builder *b, IrValue *low, IrValue *high);

/* `length` bits from `position`, extended to `bits`. */
IrValue *build_field(Builder *b, IrValue *value, unsigned position, unsigned length, unsigned bits, bool is_signed);
/* `word` with `length` bits from `position` taken from the low end of `field`. */
IrValue *build_insert(Builder *b, IrValue *word, IrValue *field, unsigned position, unsigned length);
IrValue *build_special(Builder *b, PtxSpecial special);
IrValue *build_ptx(Builder *b, const PtxForm *form, unsigned bits, unsigned arg_count, IrValue *const *args);

/* Each result is `bits` wide. */
IrInstr *build_load(Builder *b, const PtxForm *form, IrValue *address, int64_t offset, unsigned bits);
IrInstr *build_store(Builder *b, const PtxForm *form, IrValue *address, int64_t offset, IrValue *const *values);

/* Does what `access` does for one of its elements, at another address in `space` (".local", or "" for generic).
 * Unless `high_word` is 0, a doubleword goes as two words that lie that far apart. */
void build_element_access(Builder *b, IrInstr *access, unsigned element, const char *space, IrValue *address,
                          int64_t offset, unsigned high_word);

/* Puts the variable `from` at `offset` within `to`. */
void build_relocation(IrFunction *fn, const PtxVariable *from, PtxVariable *to, int64_t offset);

/* What a load or store of this form does besides computing its results. */
unsigned build_access_effects(const PtxForm *form);

#endif
