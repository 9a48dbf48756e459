/* Makes instructions at one place in a function. */
#ifndef COMPILER_IR_BUILD_H
#define COMPILER_IR_BUILD_H

#include "compiler/ir/ir.h"

typedef struct {
    Function *fn;
    Block *block;
    Instr *before; /* NULL: the end of the block */
    const PtxLoc *loc;
    unsigned line;
} Builder;

/* New instructions take the source line of `instr`. Both go past the block's phis where they must. */
Builder build_before(Function *fn, Instr *instr);
Builder build_after(Function *fn, Instr *instr);

/* An instruction with one result of `bits`, or with none if that is 0. */
Instr *build_instr(Builder *b, IrOp op, unsigned bits, unsigned arg_count, Value *const *args);
void build_place(Builder *b, Instr *instr);

Value *build_binary(Builder *b, IrOp op, bool is_signed, Value *left, Value *right);

/* An unsigned operation with a constant on the right. */
Value *build_with(Builder *b, IrOp op, Value *left, uint64_t right);
Value *build_resize(Builder *b, Value *value, unsigned bits, bool is_signed);
Value *build_select(Builder *b, Value *condition, Value *then, Value *otherwise);
Value *build_pack(Builder *b, Value *low, Value *high);

/* `length` bits from `position`, extended to `bits`. */
Value *build_field(Builder *b, Value *value, unsigned position, unsigned length, unsigned bits, bool is_signed);
/* `word` with `length` bits from `position` taken from the low end of `field`. */
Value *build_insert(Builder *b, Value *word, Value *field, unsigned position, unsigned length);
Value *build_special(Builder *b, PtxSpecial special);
Value *build_ptx(Builder *b, const PtxForm *form, unsigned bits, unsigned arg_count, Value *const *args);

/* Each result is `bits` wide. */
Instr *build_load(Builder *b, const PtxForm *form, Value *address, int64_t offset, unsigned bits);
Instr *build_store(Builder *b, const PtxForm *form, Value *address, int64_t offset, Value *const *values);

/* Does what `access` does for one of its elements, at another address in `space` (".local", or "" for generic).
 * Unless `high_word` is 0, a doubleword goes as two words that lie that far apart. */
void build_element_access(Builder *b, Instr *access, unsigned element, const char *space, Value *address,
                          int64_t offset, unsigned high_word);

/* Puts the variable `from` at `offset` within `to`. */
void build_relocation(Function *fn, const PtxVariable *from, PtxVariable *to, int64_t offset);

/* What a load or store of this form does besides computing its results. */
unsigned build_access_effects(const PtxForm *form);

#endif
