/* What the parts of the PTX parser share. Errors are sticky (see lexer.h), so rules return harmless values. */
#ifndef COMPILER_PTX_PARSER_H
#define COMPILER_PTX_PARSER_H

#include "compiler/ptx/lexer.h"
#include "compiler/ptx/names.h"
#include "compiler/ptx/ptx.h"

enum { MAX_NESTING = 64 };

typedef struct Scope {
    struct Scope *outer;
    Names symbols;                  /* name to Symbol */
    Names ranges;                   /* the prefix of %r<N> to Symbol */
    VEC(PtxOperand *) forward_uses; /* of labels, which resolve when the scope closes */
    VEC(unsigned) forward_lines;
} Scope;

typedef struct {
    PtxOperand operand; /* OPERAND_NONE for a register that nothing has used yet */
    PtxType type;       /* of a register, like the next two */
    unsigned vector;
    uint64_t range;
    const PtxFunction *user; /* of a register or local variable at module scope */
} Symbol;

typedef struct {
    Lexer lexer;
    Arena *arena, *scratch;
    PtxModule *module;
    PtxFunction *function; /* NULL at module scope */
    Scope *scope;
    unsigned depth;
    Names forms, locs;
    const PtxLoc *loc;
    const char *pragma;
} Parser;

/* scope.c */
void scope_open(Parser *p);
void scope_close(Parser *p);
Symbol *scope_declare(Parser *p, const char *name, Symbol symbol);
bool scope_resolve(Parser *p, const char *name, PtxOperand *operand);
void scope_use_label(Parser *p, PtxOperand *operand);

/* Bounds recursion. A true result must be followed by `p->depth--`. */
bool scope_descend(Parser *p);

/* parse_constant.c */
PtxOperand parse_constant(Parser *p);
uint64_t parse_count(Parser *p, uint64_t most, const char *what);

/* parse_operand.c */
PtxOperand parse_operand(Parser *p);
void parse_operands(Parser *p, PtxInstr *instr);

/* parse_variable.c */
bool parse_is_declaration(const Parser *p);
void parse_declaration(Parser *p, PtxLinkage linkage);
void parse_parameters(Parser *p, PtxVariables *params);

/* parse_body.c */
void parse_body(Parser *p);
void parse_file(Parser *p);

#endif
