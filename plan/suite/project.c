#include "plan/suite/project.h"

#include "common/base/path.h"
#include "common/base/text.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

/* All paths are real ones, with no link in them. */
struct Project {
    const char *folder; /* the suite's */
    const char *root;   /* of the checkout, or else `folder` */
    Strings nearby;     /* with no checkout, where the project's other sources may be */
    Strings allowed;
    mode_t suite_mode;
    bool stays_local;
};

/* The rest of `path` from the slash behind `folder`, "" for the folder itself, or NULL if it lies elsewhere. */
static const char *path_below(const char *folder, const char *path)
{
    size_t length = text_equal(folder, "/") ? 0 : strlen(folder);

    return strncmp(path, folder, length) == 0 && strchr("/", path[length]) ? path + length : NULL;
}

static bool is_below_any(Strings folders, const char *path)
{
    VEC_FOR_EACH (folder, folders)
        if (path_below(*folder, path))
            return true;
    return false;
}

/* The home folder, those above it, and /tmp and its like hold many projects. */
static bool is_too_wide(Arena *arena, const char *folder)
{
    const char *home = getenv("HOME") ? path_real(arena, getenv("HOME")) : NULL;
    struct stat info;

    return text_equal(folder, "/") || (home && path_below(folder, home)) || stat(folder, &info) != 0 ||
           (info.st_mode & S_ISVTX);
}

static const char *find_checkout(Arena *arena, const char *folder)
{
    for (; !is_too_wide(arena, folder); folder = path_folder(arena, folder))
        for (const char *const *mark = (const char *const[]){".git", ".hg", ".svn", ".jj", NULL}; *mark; mark++)
            if (access(path_join(arena, folder, *mark), F_OK) == 0)
                return folder;
    return NULL;
}

static void add_real(Arena *arena, Strings *paths, const char *path)
{
    const char *real = path_real(arena, path_join_typed(arena, ".", path));

    if (real)
        VEC_PUSH(arena, *paths, real);
}

const Project *project_find(Arena *arena, const char *suite_path, const FilePolicy *policy)
{
    Project *project = ARENA_NEW(arena, Project);
    const char *folder = path_real(arena, path_folder(arena, suite_path)), *listed = getenv(ALLOW_FILES_VARIABLE);
    const char *checkout = folder ? find_checkout(arena, folder) : NULL;
    struct stat info;

    project->folder = folder ? folder : suite_path;
    project->root = checkout ? checkout : project->folder;
    project->suite_mode = stat(suite_path, &info) == 0 ? info.st_mode : S_IROTH;
    project->stays_local = policy->stays_local;
    const char *wider[] = {path_folder(arena, project->folder), path_real(arena, ".")};
    for (size_t i = 0; !checkout && i < COUNT_OF(wider); i++)
        if (wider[i] && path_below(wider[i], project->folder) && !is_too_wide(arena, wider[i]))
            VEC_PUSH(arena, project->nearby, wider[i]);
    VEC_FOR_EACH (path, policy->allowed)
        add_real(arena, &project->allowed, *path);
    for (char *rest = listed ? arena_strdup(arena, listed) : NULL, *path; (path = strsep(&rest, ":"));)
        add_real(arena, &project->allowed, path);
    return project;
}

/* A source, a header or an array by its name, which is no more private than the suite. Tokens and keys are neither.
 * The headers of a C++ library may have no ending, but lie under a folder named include. */
static bool is_ordinary(const Project *project, const char *real)
{
    static const char *const endings[] = {".h",   ".hh",  ".hpp", ".hxx", ".cuh", ".inl", ".inc", ".ipp", ".tpp",
                                          ".tcc", ".def", ".c",   ".cc",  ".cpp", ".cxx", ".cu",  ".ptx", ".npy"};
    const char *ending = strrchr(path_name(real), '.');
    bool is_named_so = !ending && strstr(real, "/include/");
    struct stat info;

    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        is_named_so |= strcasecmp(ending, endings[i]) == 0;
    return is_named_so && stat(real, &info) == 0 && !(project->suite_mode & ~info.st_mode & (S_IRGRP | S_IROTH));
}

static bool is_allowed(const Project *project, const char *real, bool is_reached_plainly)
{
    const char *inner = path_below(project->folder, real);

    /* Hidden ones, such as .env and .git/config, lie in a project's folder but are no part of it. */
    inner = inner ? inner : path_below(project->root, real);
    if (is_below_any(project->allowed, real) || (inner && !strstr(inner, "/.")))
        return true;
    return is_ordinary(project, real) &&
           (inner || project->stays_local || (is_reached_plainly && is_below_any(project->nearby, real)));
}

bool project_check(const Project *project, const char *written, const char *disk_path, Error *err)
{
    Arena *arena = arena_new();
    const char *real = path_real(arena, disk_path);
    bool is_reached_plainly =
        *written != '/' && text_equal(real, path_normalize(arena, path_join(arena, project->folder, written)));
    bool ok = !real || is_allowed(project, real, is_reached_plainly) ||
              error_input(err,
                          "%s is no part of the project in %s, so it is not sent. Others can read what a run uses; if "
                          "they may read this, name it or its folder in the environment variable " ALLOW_FILES_VARIABLE,
                          real, project->root);

    arena_free(arena);
    return ok;
}
