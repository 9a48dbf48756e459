#include "workflows/regress/broken_commits.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "workflows/runs/git.h"

#include <ctype.h>
#include <string.h>

#define PTXAS_MARK "PTX, line "

enum { MOST_SEARCHED = 5000, MOST_SOURCE_BYTES = 16 << 20, MOST_LINE_BYTES = 1000 };

/* The line of the first "NAME(12)" or "NAME:12" in the message, or 0. ptxas does not know its input's name. */
static unsigned line_in(const char *message, const char *name)
{
    const char *of_ptxas = text_ends_with(name, ".ptx") ? strstr(message, PTXAS_MARK) : NULL;

    if (of_ptxas)
        return (unsigned)strtoul(of_ptxas + strlen(PTXAS_MARK), NULL, 10);
    for (const char *at = message; (at = strstr(at, name)); at++) {
        const char *end = at + strlen(name);
        if ((*end == '(' || *end == ':') && isdigit((unsigned char)end[1]))
            return (unsigned)strtoul(end + 1, NULL, 10);
    }
    return 0;
}

static const char *text_of_line(Arena *arena, const char *text, unsigned line)
{
    while (--line && *text)
        text = strchrnul(text, '\n') + (strchr(text, '\n') != NULL);
    return arena_copy(arena, text, MIN(strcspn(text, "\r\n"), MOST_LINE_BYTES));
}

/* False if a commit that builds has the line too, so that it is not the mistake. */
static bool shun_holders(const CommitBuilder *builder, const CommitRange *range, const char *path, const char *line)
{
    Arena *arena = range->arena;
    const char *const start[] = {"--literal-pathspecs", "grep", "--no-color", "-l", "-F", "-e", line};
    Strings args = {0};

    for (size_t i = 0; i < COUNT_OF(start); i++)
        VEC_PUSH(arena, args, start[i]);
    VEC_FOR_EACH (commit, range->commits)
        VEC_PUSH(arena, args, (*commit)->id);
    VEC_PUSH(arena, args, "--");
    VEC_PUSH(arena, args, path);
    VEC_PUSH(arena, args, NULL);
    const char *holders = git_ask(arena, work_tree_checkout(builder->tree), args.items, &(Error){0}) ?: "";
    VEC_FOR_EACH (commit, range->commits)
        if (((*commit)->side == SIDE_GOOD || (*commit)->side == SIDE_BAD) && strstr(holders, (*commit)->id))
            return false;
    VEC_FOR_EACH (commit, range->commits)
        (*commit)->is_shunned |= strstr(holders, (*commit)->id) != NULL;
    return true;
}

void broken_commits_shun(const CommitBuilder *builder, const CommitRange *range, const char *message)
{
    Arena *arena = range->arena;
    const Plan *plan = &builder->lineup.plan;
    const char *root = work_tree_place(builder->tree, work_tree_checkout(builder->tree));

    if (range->commits.count > MOST_SEARCHED || !plan->suites.count)
        return;
    JSON_FOR_EACH (source, inputs_sources(plan->inputs)) {
        const char *path = path_join(arena, plan->suites.items[0]->folder, json_get_string(source, "path"));
        unsigned line = line_in(message, path_name(path));
        Text text = {0};
        bool is_read = line && file_read(path, MOST_SOURCE_BYTES, &text, &(Error){0});
        /* What lacks its semicolon is noticed on the next line. */
        for (unsigned at = line; is_read && at && at + 1 >= line; at--)
            if (shun_holders(builder, range, path_relative(arena, root, path),
                             text_of_line(arena, text_string(&text), at)))
                break;
        text_free(&text);
    }
}
