#include "workflows/machine_code/machine_code.h"

#include "compiler/toolchain/sass.h"
#include "workflows/explain/line_match.h"
#include "workflows/explain/specimen.h"

#include <inttypes.h>
#include <string.h>

typedef enum { OLD, NEW, SIDES } Side;

typedef VEC(const SassInstr *) Instrs;

/* One place in the sources, on both sides. An edited stretch of lines is one place. */
typedef struct {
    SourceLine at[SIDES]; /* its first line with code */
    Instrs instrs[SIDES];
} Group;

typedef struct {
    Arena *arena;
    bool has_old;
    Specimen specimens[SIDES];
    Group ***groups_of[SIDES]; /* by source, then by line from 0 */
    VEC(Group *) groups;       /* the first has what has no line */
} Listing;

static const StoredSource *find_source(const Specimen *specimen, const char *path)
{
    VEC_FOR_EACH (source, specimen->sources)
        if (text_equal(source->path, path))
            return source;
    return NULL;
}

static Group ***lines_of(const Listing *listing, Side side, const StoredSource *source)
{
    return &listing->groups_of[side][source - listing->specimens[side].sources.items];
}

/* Either may be NULL. The groups are listed in the order of the new lines. */
static void match_files(Listing *listing, const StoredSource *old, const StoredSource *new)
{
    const StoredSource *files[SIDES] = {old, new};
    Strings lines[SIDES] = {old ? old->lines : (Strings){0}, new ? new->lines : (Strings){0}};
    unsigned *places[SIDES] = {ARENA_ARRAY(listing->arena, unsigned, lines[OLD].count),
                               ARENA_ARRAY(listing->arena, unsigned, lines[NEW].count)};
    Group **groups = ARENA_ARRAY(listing->arena, Group *, lines[OLD].count + lines[NEW].count);

    for (unsigned line = 0; (!old || !new) && line < lines[old ? OLD : NEW].count; line++)
        places[old ? OLD : NEW][line] = line;
    if (old && new)
        line_match(listing->arena, lines[OLD], lines[NEW], places[OLD], places[NEW]);
    for (int side = NEW; side >= OLD; side--) {
        if (!files[side])
            continue;
        Group **own = *lines_of(listing, side, files[side]) = ARENA_ARRAY(listing->arena, Group *, lines[side].count);
        for (size_t line = 0; line < lines[side].count; line++) {
            Group **group = &groups[places[side][line]];
            if (!*group)
                VEC_PUSH(listing->arena, listing->groups, *group = ARENA_NEW(listing->arena, Group));
            own[line] = *group;
        }
    }
}

/* The two main sources are matched even if one was renamed. */
static void match_all(Listing *listing)
{
    const Specimen *old = &listing->specimens[OLD], *new = &listing->specimens[NEW];
    const StoredSource *old_main = find_source(old, old->result.source),
                       *new_main = find_source(new, new->result.source);

    for (Side side = 0; side < SIDES; side++)
        listing->groups_of[side] = ARENA_ARRAY(listing->arena, Group **, listing->specimens[side].sources.count);
    VEC_PUSH(listing->arena, listing->groups, ARENA_NEW(listing->arena, Group));
    match_files(listing, old_main, new_main);
    VEC_FOR_EACH (source, new->sources) {
        const StoredSource *earlier = find_source(old, source->path);
        if (source != new_main)
            match_files(listing, earlier == old_main ? NULL : earlier, source);
    }
    VEC_FOR_EACH (source, old->sources)
        if (!*lines_of(listing, OLD, source))
            match_files(listing, source, NULL);
}

/* The innermost of its lines that is in a file of the user's, which may be the PTX itself. */
static SourceLine line_of(const Specimen *specimen, const SassInstr *instr)
{
    VEC_FOR_EACH (place, instr->places) {
        SourceLine at = specimen_find_line(specimen, place->file, place->line);
        if (at.line)
            return at;
    }
    const Result *result = &specimen->result;
    return result->source && text_equal(result->ptx_hash, result->source_hash)
               ? specimen_find_line(specimen, result->source, instr->ptx_line)
               : (SourceLine){0};
}

static bool add_side(Listing *listing, Side side, Error *err)
{
    const Specimen *specimen = &listing->specimens[side];
    Sass sass;

    if (!specimen->cubin.length)
        return error_input(err,
                           "run %" PRId64 " has no machine code of %s: it did not compile, had no ptxas, or was pruned",
                           specimen->result.run, specimen->result.case_name);
    if (!sass_read(listing->arena, &specimen->cubin, specimen->result.symbol ?: "", &sass, err))
        return false;
    VEC_FOR_EACH (instr, sass) {
        SourceLine at = line_of(specimen, instr);
        Group *group = at.line ? (*lines_of(listing, side, at.source))[at.line - 1] : listing->groups.items[0];
        if (!group->at[side].line || at.line < group->at[side].line)
            group->at[side] = at;
        VEC_PUSH(listing->arena, group->instrs[side], instr);
    }
    return true;
}

/* Those of `own` for which `others` has none of the same shape left. */
static json_t *list_unmatched(Arena *arena, Instrs own, Instrs others)
{
    json_t *list = json_array(), *left = json_object();

    VEC_FOR_EACH (instr, others) {
        const char *shape = sass_shape(arena, *instr);
        json_set_int(left, shape, json_get_int(left, shape) + 1);
    }
    VEC_FOR_EACH (instr, own) {
        const char *shape = sass_shape(arena, *instr);
        json_set_int(left, shape, json_get_int(left, shape) - 1);
        if (json_get_int(left, shape) < 0)
            json_array_append_new(list, json_pack("{sisosb}", "offset", (*instr)->offset, "text",
                                                  json_text((*instr)->text), "spill", (*instr)->traffic == SASS_SPILL));
    }
    json_decref(left);
    return list;
}

static void add_group(const Listing *listing, const Group *group, json_t *lines)
{
    const Instrs *instrs = group->instrs;
    SourceLine at = group->at[instrs[NEW].count ? NEW : OLD];
    json_t *added = list_unmatched(listing->arena, instrs[NEW], instrs[OLD]);
    json_t *removed = list_unmatched(listing->arena, instrs[OLD], instrs[NEW]);

    if (json_array_size(added) || json_array_size(removed)) {
        const char *text = at.line ? at.source->lines.items[at.line - 1] : NULL;
        json_t *line = json_pack("{sososo}", "file", json_text(at.line ? at.source->path : NULL), "line",
                                 at.line ? json_integer(at.line) : json_null(), "source",
                                 json_text(text ? arena_copy(listing->arena, text, strcspn(text, "\r")) : NULL));
        json_object_update_new(
            line, listing->has_old ? json_pack("{sIsIsOsO}", "old_count", (json_int_t)instrs[OLD].count, "new_count",
                                               (json_int_t)instrs[NEW].count, "removed", removed, "added", added)
                                   : json_pack("{sO}", "instructions", added));
        json_array_append_new(lines, line);
    }
    json_decref(added);
    json_decref(removed);
}

json_t *machine_code_by_line(Client *client, const json_t *old, const json_t *new, Error *err)
{
    Lab lab;

    lab_open(&lab, client, NULL, NULL);
    Listing listing = {.arena = lab.arena, .has_old = old != NULL};
    if (old)
        specimen_open(&lab, old, (Strings){0}, &listing.specimens[OLD]);
    specimen_open(&lab, new, (Strings){0}, &listing.specimens[NEW]);
    match_all(&listing);
    json_t *lines = (!old || add_side(&listing, OLD, err)) && add_side(&listing, NEW, err) ? json_array() : NULL;
    for (size_t i = 1; lines && i <= listing.groups.count; i++)
        add_group(&listing, listing.groups.items[i % listing.groups.count], lines);
    for (Side side = 0; side < SIDES; side++)
        specimen_close(&listing.specimens[side]);
    lab_close(&lab);
    return lines;
}
