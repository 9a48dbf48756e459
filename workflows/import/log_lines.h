/* What the lines of a build log say, whatever timestamps, colours and other tools' output stand around them. */
#ifndef WORKFLOWS_IMPORT_LOG_LINES_H
#define WORKFLOWS_IMPORT_LOG_LINES_H

#include "common/base/text.h"
#include "compiler/toolchain/statement.h"
#include "workflows/import/sighting.h"

typedef enum {
    LINE_STEP,           /* the build announces a step */
    LINE_UNIT,           /* ptxas begins on one source for one architecture */
    LINE_ENTRY,          /* Compiling entry function 'SYMBOL' for 'ARCH' */
    LINE_FUNCTION,       /* Function properties for SYMBOL, of a kernel or a device function */
    LINE_FRAME,          /* the stack and spills, with no name */
    LINE_USED,           /* the registers, shared memory and cumulative stack, with no name */
    LINE_LINK_ENTRY,     /* nvlink names a kernel; the architecture only if it links several */
    LINE_LINK_USED,      /* and gives its figures, with no name */
    LINE_LINK_UNBOUNDED, /* it cannot tell a kernel's stack */
    LINE_NOTE,           /* a warning of ptxas, or a note that performance is lost */
    LINE_FAILURE,        /* a compile may have failed; it surely has if the line has a `text` */
    LINE_PARALLEL,       /* make says that it ran several jobs */
    LINE_KIND_COUNT
} LineKind;

typedef struct {
    VEC(Origin) sources; /* in the order of their compiles; none for a link or another tool */
    Strings archs;
    const char *label;
    const char *linked_target; /* of CMake, if this is its device link; else NULL */
    Stage stage;
    bool is_command;  /* the command line itself */
    bool is_buffered; /* the build prints a step's whole output right behind it, as ninja does */
    bool is_verbose;  /* it is sure to print figures */
} Step;

typedef struct {
    LineKind kind;
    unsigned number;
    const char *symbol, *arch;
    double figures[FIGURE_COUNT];
    const Step *step;
    const PtxasNote *note;
    const char *text;
} LogLine;

/* MSBuild numbers the projects that it builds side by side, and Docker its stages; each is a stream of its own. Other
 * logs have one. */
typedef struct {
    unsigned long project;
    VEC(LogLine) lines;
} LogStream;

typedef struct {
    VEC(LogStream) streams;
    const char *version; /* of the toolkit, if the log says */
} Log;

/* Overwrites `contents`. */
Log log_lines_read(Arena *arena, Text *contents);

#endif
