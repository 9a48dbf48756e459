/* Applies --case, --set and --backend. */
#include "plan/suite/plan.h"

#include "common/base/suggest.h"
#include "plan/suite/axes.h"
#include "plan/suite/shapes.h"

#include <fnmatch.h>
#include <string.h>

static bool name_matches(Arena *arena, const Suite *suite, const char *name, const char *glob)
{
    return strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0 ||
           (strchr(glob, '/') && fnmatch(glob, arena_printf(arena, "%s/%s", suite->name, name), 0) == 0);
}

static bool matches(Arena *arena, const Case *c, const char *glob)
{
    const char *written = shapes_case_name(arena, c->name);

    return name_matches(arena, c->suite, c->name, glob) || name_matches(arena, c->suite, c->written_name, glob) ||
           (written && name_matches(arena, c->suite, written, glob));
}

/* The kernels of an entry "*" are named CASE:ENTRY, and are not known yet. */
static bool may_match_kernel(Arena *arena, const Case *c, const char *glob)
{
    const char *starts[] = {arena_printf(arena, "%s:", c->name),
                            arena_printf(arena, "%s/%s:", c->suite->name, c->name)};
    size_t literal = strcspn(glob, "*?[\\");
    bool may = false;

    for (size_t i = 0; i < COUNT_OF(starts); i++)
        may |= text_starts_with(glob, starts[i]) || (glob[literal] && strncmp(glob, starts[i], literal) == 0);
    return may && case_has_every_kernel(c);
}

static bool check_glob(Arena *arena, Suites suites, const char *glob, Error *err)
{
    Strings names = {0};

    VEC_FOR_EACH (suite, suites) {
        VEC_FOR_EACH (c, (*suite)->cases) {
            if (matches(arena, c, glob) || may_match_kernel(arena, c, glob))
                return true;
            VEC_PUSH(arena, names, c->name);
        }
    }
    return error_input(err, "--case %s matches no case%s", glob, suggest(glob, names).text);
}

static size_t keep_selected(Arena *arena, Suite *suite, const Selection *selection)
{
    size_t kept = 0;

    VEC_FOR_EACH (c, suite->cases) {
        bool wanted = selection->cases.count == 0;
        VEC_FOR_EACH (glob, selection->cases)
            wanted |= matches(arena, c, *glob);
        VEC_FOR_EACH (glob, selection->cases)
            if (!wanted && may_match_kernel(arena, c, *glob))
                VEC_PUSH(arena, c->kernel_globs, *glob);
        if ((wanted || c->kernel_globs.count) && (!selection->backend || axes_pin_backend(c, *selection->backend)))
            suite->cases.items[kept++] = *c;
    }
    suite->cases.count = kept;
    return kept;
}

/* A shape's name states its listed sizes, so setting one of those picks shapes. */
static bool keep_shapes(Arena *arena, Suite *suite, const char *name, const char *text, Error *err)
{
    const char *dropped = NULL;
    size_t kept = 0;
    int64_t wanted = -1;
    bool is_listed = false;

    shapes_parse_size(text, &wanted);
    VEC_FOR_EACH (c, suite->cases) {
        json_t *sizes = shapes_sizes(arena, c->name);
        bool is_other = json_object_get(sizes, name) && json_get_int(sizes, name) != wanted;
        is_listed |= json_object_get(sizes, name) && !is_other;
        json_decref(sizes);
        if (is_other)
            dropped = c->name;
        else
            suite->cases.items[kept++] = *c;
    }
    suite->cases.count = kept;
    return !dropped || is_listed ||
           error_input(err, "'%s' lists its values of %s, and %s is not among them", shapes_case_name(arena, dropped),
                       name, text);
}

static bool apply_set(Arena *arena, Suites suites, const char *set, Error *err)
{
    const char *equals = strchr(set, '=');
    Strings known = {0};
    bool found = false;

    if (!equals)
        return error_input(err, "--set takes NAME=VALUE, not '%s'", set);
    const char *name = arena_copy(arena, set, (size_t)(equals - set));
    VEC_FOR_EACH (suite, suites) {
        if (!keep_shapes(arena, *suite, name, equals + 1, err))
            return error_input(err, "--set %s: %s", set, err->text);
        VEC_FOR_EACH (c, (*suite)->cases) {
            if (!axes_pin(arena, c, name, equals + 1, &found, err))
                return error_input(err, "--set %s: %s", set, err->text);
            VEC_FOR_EACH (other, c->names)
                if (!found && known.count < MAX_AXES && !strings_have(known, *other))
                    VEC_PUSH(arena, known, *other);
        }
    }
    for (PassId pass = 0; pass < PASS_COUNT; pass++)
        VEC_PUSH(arena, known, pass_names[pass]);
    return found || error_input(err, "--set %s: no selected case has a param, size or pass '%s'%s", set, name,
                                suggest(name, known).text);
}

static bool load_all(Arena *arena, Strings paths, const Selection *selection, Suites *suites, Error *err)
{
    VEC_FOR_EACH (path, paths) {
        Suite *suite = suite_load(arena, *path, &selection->kernels, &selection->files, err);
        if (!suite)
            return false;
        VEC_FOR_EACH (earlier, *suites)
            if (strcmp((*earlier)->name, suite->name) == 0)
                return error_at(err, suite->path, 1,
                                "this suite and %s are both named '%s', so their results would "
                                "mix; give one another 'suite: NAME'",
                                (*earlier)->path, suite->name);
        VEC_PUSH(arena, *suites, suite);
    }
    return true;
}

bool plan_load(Arena *arena, Strings paths, const Selection *selection, Suites *suites, Error *err)
{
    size_t kept = 0;

    if (!load_all(arena, paths, selection, suites, err))
        return false;
    VEC_FOR_EACH (glob, selection->cases)
        if (!check_glob(arena, *suites, *glob, err))
            return false;
    VEC_FOR_EACH (suite, *suites)
        kept += keep_selected(arena, *suite, selection);
    if (!kept)
        return selection->backend ? error_input(err, "no selected case lists the %s backend under 'backend'",
                                                backend_names[*selection->backend])
                                  : error_input(err, "there is no case to run");
    VEC_FOR_EACH (set, selection->sets)
        if (!apply_set(arena, *suites, *set, err))
            return false;
    return true;
}
