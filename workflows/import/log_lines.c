#include "workflows/import/log_lines.h"

#include "common/data/occupancy.h"
#include "workflows/import/log_failures.h"
#include "workflows/import/log_folds.h"
#include "workflows/import/log_steps.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define ESCAPE '\033'
#define NO_BREAK_SPACE "\xc2\xa0"
enum { MOST_PROJECTS = 10000 };

typedef struct {
    Arena *arena;
    Log log;
    size_t stream;
    unsigned number;
    Strings folders;
} Reader;

/* Takes out colours and the like, and makes each run of blanks one space. */
static void clean(char *line)
{
    char *to = line;

    for (const char *at = line; *at; at++) {
        if (at[0] == ESCAPE && at[1] == '[') {
            at += 1 + strspn(at + 2, "0123456789;:?");
            at += at[1] != '\0';
        } else if (at[0] == ESCAPE && at[1] == '(' && at[2]) {
            at += 2;
        } else if (isspace((unsigned char)*at) || text_starts_with(at, NO_BREAK_SPACE)) {
            at += *at == NO_BREAK_SPACE[0];
            if (to > line && to[-1] != ' ')
                *to++ = ' ';
        } else {
            *to++ = *at;
        }
    }
    to -= to > line && to[-1] == ' ';
    *to = '\0';
}

static void switch_stream(Reader *reader, const char *number)
{
    unsigned long project = strtoul(number, NULL, 10) % MOST_PROJECTS;

    for (reader->stream = 0; reader->stream < reader->log.streams.count; reader->stream++)
        if (reader->log.streams.items[reader->stream].project == project)
            return;
    VEC_PUSH(reader->arena, reader->log.streams, (LogStream){.project = project});
}

/* MSBuild's "3>" or "3:2>", or Docker's "#12 ", perhaps behind a timestamp. MSBuild's console prints it only when the
 * project changes. */
static void follow_project(Reader *reader, const char *line)
{
    const char *end = line + strspn(line, "0123456789TZ:.,-+/[]| APM"), *start = end;

    if (*end == '#' && isdigit((unsigned char)end[1]) && end[1 + strspn(end + 1, "0123456789")] == ' ')
        switch_stream(reader, end + 1);
    if (*end != '>' || end == line || !isdigit((unsigned char)end[-1]))
        return;
    while (start > line && (isdigit((unsigned char)start[-1]) || start[-1] == ':'))
        start--;
    switch_stream(reader, start);
}

static LogLine *add(Reader *reader, LineKind kind)
{
    LogStream *stream = &reader->log.streams.items[reader->stream];

    VEC_PUSH(reader->arena, stream->lines,
             (LogLine){.kind = kind, .number = reader->number, .figures = {NAN, NAN, NAN, NAN, NAN, NAN}});
    return &stream->lines.items[stream->lines.count - 1];
}

static const char *behind(const char *text, const char *label)
{
    const char *at = text ? strstr(text, label) : NULL;

    return at ? at + strlen(label) : NULL;
}

static const char *up_to(Arena *arena, const char *text, const char *ends)
{
    return text ? arena_copy(arena, text, strcspn(text, ends)) : NULL;
}

static void read_used(Reader *reader, const char *text)
{
    static const char *const whole_ends[] = {"registers", "barriers", "]",        "size",
                                             "mem",       "textures", "surfaces", "samplers"};
    LogLine *line = add(reader, LINE_USED);
    bool is_whole = false;

    for (size_t i = 0; i < COUNT_OF(whole_ends); i++)
        is_whole |= text_ends_with(text, whole_ends[i]);
    line->figures[FIGURE_REGISTERS] = statement_figure(text, " registers");
    line->figures[FIGURE_SHARED] = strstr(text, " bytes smem") ? statement_figure(text, " bytes smem")
                                   : is_whole                  ? 0
                                                               : NAN;
    line->figures[FIGURE_STACK] = statement_figure(text, " bytes cumulative stack size");
}

static void read_frame(Reader *reader, const char *text)
{
    LogLine *line = add(reader, LINE_FRAME);
    Frame frame = statement_frame(text);

    line->figures[FIGURE_STACK] = frame.stack_bytes;
    line->figures[FIGURE_SPILL_STORES] = frame.spill_stores;
    line->figures[FIGURE_SPILL_LOADS] = frame.spill_loads;
}

/* -warn-spills and -warn-lmem-usage give figures in a warning. */
static void read_note(Reader *reader, const PtxasNote *note)
{
    LogLine *line = add(reader, LINE_NOTE);
    const char *stack = behind(note->text, "size of stack frame: ");
    Frame frame = statement_frame(note->text);

    line->note = arena_copy(reader->arena, note, sizeof *note);
    line->figures[FIGURE_STACK] = stack ? statement_figure(stack, " bytes") : NAN;
    line->figures[FIGURE_SPILL_STORES] = frame.spill_stores;
    line->figures[FIGURE_SPILL_LOADS] = frame.spill_loads;
}

static bool read_ptxas(Reader *reader, const char *text)
{
    const char *entry = behind(text, "Compiling entry function '"), *arch = behind(entry, "' for '");
    const char *function = behind(text, "Function properties for ");
    PtxasNote note;

    if (statement_note(reader->arena, text, &note)) {
        read_note(reader, &note);
    } else if (arch && strchr(arch, '\'') && arch_number(arch = up_to(reader->arena, arch, "'"))) {
        LogLine *line = add(reader, LINE_ENTRY);
        line->symbol = up_to(reader->arena, entry, "'");
        line->arch = arch;
    } else if (function) {
        add(reader, LINE_FUNCTION)->symbol = arena_strdup(reader->arena, function);
    } else if (strstr(text, " bytes stack frame, ")) {
        read_frame(reader, text);
    } else if (!isnan(statement_figure(behind(text, "Used ") ? behind(text, "Used ") : "", " registers"))) {
        read_used(reader, text);
    } else if (!isnan(statement_figure(text, " bytes gmem"))) {
        add(reader, LINE_UNIT);
    } else {
        return false;
    }
    return true;
}

static bool read_nvlink(Reader *reader, const char *text)
{
    const char *entry = behind(text, "Function properties for '");
    const char *unbounded = behind(text, "Stack size for entry function '");
    const char *arch = up_to(reader->arena, behind(text, "(target: "), ")");
    LogLine *line = entry                        ? add(reader, LINE_LINK_ENTRY)
                    : unbounded                  ? add(reader, LINE_LINK_UNBOUNDED)
                    : strstr(text, " registers") ? add(reader, LINE_LINK_USED)
                                                 : NULL;

    if (!line)
        return true;
    line->symbol = up_to(reader->arena, entry ? entry : unbounded, "'");
    line->arch = arch && arch_number(arch) ? arch : NULL;
    line->figures[FIGURE_REGISTERS] = statement_figure(text, " registers");
    line->figures[FIGURE_STACK] = statement_figure(text, " stack");
    line->figures[FIGURE_SHARED] = statement_figure(text, " bytes smem");
    return true;
}

static void read_build_line(Reader *reader, const char *text)
{
    const char *folder = behind(text, ": Entering directory "),
               *version = behind(text, "Cuda compilation tools, release ");
    const Step *step =
        log_step(reader->arena, text, reader->folders.count ? reader->folders.items[reader->folders.count - 1] : NULL);

    version = version ? behind(version, ", V") : behind(text, "CUDA compiler identification is NVIDIA ");
    if (version)
        reader->log.version = up_to(reader->arena, version, " ");
    if (step)
        add(reader, LINE_STEP)->step = step;
    else if (folder && *folder)
        VEC_PUSH(reader->arena, reader->folders, up_to(reader->arena, folder + 1, "'"));
    else if (strstr(text, ": Leaving directory ") && reader->folders.count)
        reader->folders.count--;
    else if (strstr(text, "Waiting for unfinished jobs"))
        add(reader, LINE_PARALLEL);
    else if (log_says_failure(text))
        add(reader, LINE_FAILURE)->text = arena_strdup(reader->arena, text);
    else if (strstr(text, "error") || strstr(text, "Error ") || strstr(text, "fatal"))
        add(reader, LINE_FAILURE);
}

/* Where two processes wrote on one line, the second one's words begin with its name. */
static char *next_voice(char *text)
{
    for (char *at = text; (at = strstr(at, " info")); at++)
        for (const char *const *tool = (const char *const[]){"ptxas", "nvlink", NULL}; *tool; tool++)
            if ((size_t)(at - text) >= strlen(*tool) && text_starts_with(at - strlen(*tool), *tool))
                return at - strlen(*tool);
    return NULL;
}

static void read_line(Reader *reader, char *text)
{
    clean(text);
    follow_project(reader, text);
    while (*text) {
        char *next = next_voice(text + 1), *end = next ? next : text + strlen(text), saved = *end;
        *end = '\0';
        if (!(strstr(text, "nvlink info") || strstr(text, "nvlink warning") ? read_nvlink : read_ptxas)(reader, text))
            read_build_line(reader, text);
        *end = saved;
        text = end;
    }
}

Log log_lines_read(Arena *arena, Text *contents)
{
    Reader reader = {.arena = arena};

    VEC_PUSH(arena, reader.log.streams, (LogStream){0});
    for (size_t i = 0; i < contents->length; i++)
        if (!contents->data[i])
            contents->data[i] = ' ';
    if (contents->data)
        log_unfold(contents->data);
    for (char *rest = contents->data, *line; (line = strsep(&rest, "\n"));) {
        reader.number++;
        /* A progress line is overwritten behind a carriage return. */
        for (char *part; (part = strsep(&line, "\r"));) {
            read_line(&reader, part);
        }
    }
    return reader.log;
}
