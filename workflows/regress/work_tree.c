#include "workflows/regress/work_tree.h"

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "workflows/runs/git.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define GITLINK "160000 commit "

enum { MOST_SUBMODULE_DEPTH = 8, COPY_BYTES = 1 << 30 };

typedef struct {
    const char *checkout; /* where the user has its files, or would have */
    const char *git_dir;
} Repository;

typedef struct {
    const char *name, *path, *commit;
} Submodule;

typedef VEC(Submodule) Submodules;

struct WorkTree {
    Arena *arena;
    Repository repository;
    const char *scratch;
    Submodules submodules;
    json_t *tracked;
    Strings missed; /* the submodules that the user has been told of */
};

const char *work_tree_checkout(const WorkTree *tree)
{
    return tree->repository.checkout;
}

/* The whole path is repeated below the scratch folder, so that one that climbs out of the checkout leads somewhere. */
const char *work_tree_place(const WorkTree *tree, const char *path)
{
    return arena_printf(tree->arena, "%s/tree%s", tree->scratch, path);
}

bool work_tree_tracks(const WorkTree *tree, const char *path)
{
    return json_object_get(tree->tracked, path) != NULL;
}

static bool list_tracked(WorkTree *tree, Error *err)
{
    const char *checkout = tree->repository.checkout;
    Text names = {0};
    bool ok = git_run(tree->arena, checkout, GIT_ARGS("ls-files", "-z", "--recurse-submodules"), &names, err);

    for (size_t at = 0; ok && at < names.length; at += strlen(names.data + at) + 1)
        json_object_set_new_nocheck(tree->tracked, path_join(tree->arena, checkout, names.data + at), json_true());
    text_free(&names);
    return ok;
}

WorkTree *work_tree_open(Arena *arena, const char *folder, Error *err)
{
    WorkTree *tree = ARENA_NEW(arena, WorkTree);
    char *answer = git_ask(arena, folder, GIT_ARGS("rev-parse", "--show-toplevel", "--absolute-git-dir"), err);
    const char *checkout = strsep(&answer, "\n");

    if (!answer) {
        if (err->kind == ERROR_INPUT)
            error_input(err, "%s is in no git checkout (%s)", folder, err->text);
        return NULL;
    }
    *tree = (WorkTree){arena, {checkout, answer}, .tracked = json_object()};
    const char *scratch = folder_make_temporary(arena, err);
    tree->scratch = scratch ? path_real(arena, scratch) : NULL;
    /* The mark makes it a project, whose files a suite may send to a farm. */
    if (tree->scratch && folder_make(path_join(arena, work_tree_place(tree, checkout), ".git"), err) &&
        list_tracked(tree, err))
        return tree;
    work_tree_close(tree);
    return NULL;
}

void work_tree_close(WorkTree *tree)
{
    if (!tree)
        return;
    folder_remove(tree->scratch);
    json_decref(tree->tracked);
}

static const char *index_of(const WorkTree *tree, const Repository *repository)
{
    return path_join(tree->arena, tree->scratch, hash_string(repository->checkout).hex);
}

static bool run_in(const WorkTree *tree, const Repository *repository, const char *const *args, Text *output,
                   Error *err)
{
    GitPlaces places = {repository->git_dir, work_tree_place(tree, repository->checkout), index_of(tree, repository)};

    return folder_make(places.work_tree, err) && git_run_apart(tree->arena, places, args, output, err);
}

static char *ask_in(const WorkTree *tree, const Repository *repository, const char *const *args)
{
    Text output = {0};
    bool ok = run_in(tree, repository, args, &output, &(Error){0});
    char *answer = text_finish(&output, tree->arena);

    return ok ? answer : NULL;
}

/* The settings come as "submodule.NAME.path\nPATH\0". */
static Submodules list_submodules(const WorkTree *tree, const Repository *repository, const char *commit)
{
    const char *file = arena_printf(tree->arena, "%s:.gitmodules", commit);
    Submodules submodules = {0};
    Text settings = {0};
    bool ok =
        run_in(tree, repository, GIT_ARGS("config", "-z", "--blob", file, "--get-regexp", "^submodule\\..*\\.path$"),
               &settings, &(Error){0});

    for (size_t at = 0; ok && at < settings.length; at += strlen(settings.data + at) + 1) {
        char *path = arena_strdup(tree->arena, settings.data + at), *key = strsep(&path, "\n");
        char *entry = path ? ask_in(tree, repository, GIT_ARGS("ls-tree", "-z", commit, "--", path)) : NULL;
        if (!entry || !text_starts_with(entry, GITLINK) || !text_starts_with(key, "submodule."))
            continue;
        key[strlen(key) - strlen(".path")] = '\0';
        entry += strlen(GITLINK);
        const char *pinned = strsep(&entry, "\t");
        VEC_PUSH(tree->arena, submodules, (Submodule){key + strlen("submodule."), entry, pinned});
    }
    text_free(&settings);
    return submodules;
}

/* Git keeps a submodule's repository under its name even after it was moved or removed; an old one is in its folder. */
static bool find_submodule(const WorkTree *tree, const Repository *parent, const Submodule *submodule,
                           Repository *found)
{
    Arena *arena = tree->arena;
    char *common = ask_in(tree, parent, GIT_ARGS("rev-parse", "--git-common-dir"));
    const char *checkout = path_join(arena, parent->checkout, submodule->path);
    const char *places[] = {arena_printf(arena, "%s/modules/%s", parent->git_dir, submodule->name),
                            arena_printf(arena, "%s/modules/%s", strsep(&common, "\n") ?: "", submodule->name),
                            path_join(arena, checkout, ".git")};

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        *found = (Repository){checkout, places[i]};
        if (ask_in(tree, found, GIT_ARGS("cat-file", "-e", submodule->commit)))
            return true;
    }
    return false;
}

static bool write_files(const WorkTree *tree, const Repository *repository, const char *commit, Error *err)
{
    Text output = {0};
    bool ok = run_in(tree, repository, GIT_ARGS("read-tree", "--reset", "-u", "--no-recurse-submodules", commit),
                     &output, err);

    text_free(&output);
    return ok;
}

static bool write_submodule(WorkTree *tree, const Repository *parent, const Submodule *submodule, unsigned depth,
                            Error *err)
{
    Repository repository;

    if (!find_submodule(tree, parent, submodule, &repository)) {
        if (!strings_have(tree->missed, submodule->path))
            log_warning("the submodule %s stays empty where its commit has not been fetched, such as %.12s; "
                        "`git submodule update --init --recursive` and `git submodule foreach git fetch` get them",
                        submodule->path, submodule->commit);
        VEC_PUSH(tree->arena, tree->missed, submodule->path);
        return true;
    }
    unlink(index_of(tree, &repository));
    if (!write_files(tree, &repository, submodule->commit, err))
        return false;
    Submodules inner =
        depth < MOST_SUBMODULE_DEPTH ? list_submodules(tree, &repository, submodule->commit) : (Submodules){0};
    VEC_FOR_EACH (each, inner)
        if (!write_submodule(tree, &repository, each, depth + 1, err))
            return false;
    return true;
}

static bool is_among(Submodules submodules, const Submodule *wanted)
{
    VEC_FOR_EACH (submodule, submodules)
        if (text_equal(submodule->path, wanted->path) && text_equal(submodule->commit, wanted->commit))
            return true;
    return false;
}

bool work_tree_move(WorkTree *tree, const char *commit, Error *err)
{
    const Repository *own = &tree->repository;
    Submodules before = tree->submodules;

    tree->submodules = list_submodules(tree, own, commit);
    VEC_FOR_EACH (submodule, before)
        if (!is_among(tree->submodules, submodule))
            folder_remove(work_tree_place(tree, path_join(tree->arena, own->checkout, submodule->path)));
    if (!write_files(tree, own, commit, err))
        return false;
    VEC_FOR_EACH (submodule, tree->submodules)
        if (!is_among(before, submodule) && !write_submodule(tree, own, submodule, 1, err))
            return false;
    return true;
}

static bool copy_file(const char *from, const char *to, Error *err)
{
    int source = file_open(from, &(uint64_t){0}, err);
    struct stat info;
    ssize_t sent = -1;

    if (source < 0)
        return false;
    int copy = fstat(source, &info) == 0 ? open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, info.st_mode & 0777) : -1;
    while (copy >= 0 && (sent = sendfile(copy, source, NULL, COPY_BYTES)) > 0)
        continue;
    bool ok = sent == 0 || error_system(err, "cannot copy %s to %s: %s", from, to, strerror(errno));
    if (copy >= 0)
        close(copy);
    close(source);
    return ok;
}

/* A commit may have a link to a folder of the user's, through which nothing must be written. */
static bool stays_in_scratch(const WorkTree *tree, const char *folder)
{
    while (!path_real(tree->arena, folder))
        folder = path_folder(tree->arena, folder);
    return text_starts_with(arena_printf(tree->arena, "%s/", path_real(tree->arena, folder)),
                            arena_printf(tree->arena, "%s/", tree->scratch));
}

bool work_tree_lend(WorkTree *tree, const char *path, Error *err)
{
    const char *place = work_tree_place(tree, path), *folder = path_folder(tree->arena, place);

    if (!stays_in_scratch(tree, folder))
        return error_input(err, "a link leads %s out of the work tree", path);
    unlink(place);
    return folder_make(folder, err) && copy_file(path, place, err);
}
