/* A stored result, made ready for the simulator again: its code, its sources as they were, and its launch at the real
 * sizes. Nothing is compiled. */
#ifndef WORKFLOWS_EXPLAIN_SPECIMEN_H
#define WORKFLOWS_EXPLAIN_SPECIMEN_H

#include "agent/run/order.h"
#include "common/data/result.h"
#include "compiler/ptx/ptx.h"
#include "workflows/runs/lab.h"

typedef struct {
    const char *path; /* relative to the suite */
    Strings lines;
} StoredSource;

/* With no line, there is no such place. */
typedef struct {
    const StoredSource *source;
    unsigned line;
} SourceLine;

typedef struct {
    Result result;
    Text ptx, cubin;         /* each is empty if it was not stored */
    const PtxModule *module; /* NULL if the PTX is missing or cannot be parsed */
    VEC(StoredSource) sources;
    json_t *found_sources; /* by a compiler's path: the place in `sources`, or -1 */
    Order order;
    const char *lack; /* why there is no order, or NULL */
    bool is_withheld; /* because code that was stored could not be had */
    Strings caveats;  /* how the launch falls short of the real one */
} Specimen;

/* `suites` are paths of this machine. A run keeps no data files, so they are looked for beside one of these that has
 * the name of the result's suite file. The specimen lives in the lab's arena. */
void specimen_open(Lab *lab, const json_t *result, Strings suites, Specimen *specimen);
void specimen_close(Specimen *specimen);

/* The user's file that a compiler means by this path, or NULL. */
const StoredSource *specimen_find_source(const Specimen *specimen, const char *compiled_path);
SourceLine specimen_find_line(const Specimen *specimen, const char *compiled_path, unsigned line);

/* The innermost of its lines that is in a file of the user's. */
SourceLine specimen_line_of(const Specimen *specimen, const PtxInstr *instr);

static inline bool source_lines_equal(SourceLine a, SourceLine b)
{
    return a.source == b.source && a.line == b.line;
}

/* Both have orders, whose launches differ in nothing that can change a time. */
bool specimens_share_launch(const Specimen *a, const Specimen *b);

/* What ptxas said when it serialised the wgmma instructions, or NULL if it did not. */
const char *specimen_serialising_note(const Specimen *specimen);

#endif
