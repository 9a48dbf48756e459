#include "agent/home.h"

#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { MIN_FREE_BYTES = 1 << 20 };

static bool take_slot(Arena *arena, const char *cache, Home *home, Error *err)
{
    for (unsigned slot = 0;; slot++) {
        home->own = arena_printf(arena, "%s/agents/%s-%u", cache, home->host, slot);
        if (!folder_make(home->own, err))
            return false;
        home->lock = open(path_join(arena, home->own, "lock"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (home->lock >= 0 && flock(home->lock, LOCK_EX | LOCK_NB) == 0)
            return true;
        int cause = errno;
        if (home->lock >= 0)
            close(home->lock);
        if (cause != EWOULDBLOCK)
            return error_system(err, "cannot lock %s: %s", home->own, strerror(cause));
    }
}

static void clear_work(const Home *home)
{
    folder_remove(home->jobs);
    folder_remove(home->scratch);
}

static bool make_folders(Arena *arena, const char *given, Home *home, Error *err)
{
    const char *cache = folder_make_private(given, err) ? path_real(arena, given) : NULL;

    if (!cache || !take_slot(arena, cache, home, err))
        return false;
    home->instance = arena_printf(arena, "%s-%.6s", path_name(home->own), hash_string(cache).hex);
    home->store = path_join(arena, cache, "store");
    home->toolchains = path_join(arena, cache, "toolchains");
    home->jobs = path_join(arena, home->own, "jobs");
    home->scratch = path_join(arena, home->own, "scratch");
    clear_work(home);
    file_close_to_others(home->own);
    file_close_to_others(home->store);
    return folder_make_private(home->store, err) && folder_make(home->jobs, err) && folder_make(home->scratch, err);
}

bool home_open(Arena *arena, const char *cache, Home *home, Error *err)
{
    char host[256] = "";

    gethostname(host, sizeof host - 1);
    *home = (Home){.host = arena_strdup(arena, host), .checked = json_object()};
    return make_folders(arena, cache, home, err) ||
           error_system(err, "%s; set KFARM_CACHE to a folder that can be written", err->text);
}

void home_close(Home *home)
{
    json_decref(home->checked);
    if (!home->jobs)
        return;
    clear_work(home);
    close(home->lock);
}

bool home_check_room(const Home *home, Error *err)
{
    struct statvfs disk;

    return statvfs(home->store, &disk) != 0 || !disk.f_blocks ||
           (uint64_t)disk.f_bavail * disk.f_frsize >= MIN_FREE_BYTES ||
           error_system(err, "the disk that holds %s is full; free some space, or set KFARM_CACHE to another",
                        home->store);
}
