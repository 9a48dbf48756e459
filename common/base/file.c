#include "common/base/file.h"

#include "common/base/hash.h"
#include "common/base/memory.h"
#include "common/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int file_open(const char *path, uint64_t *size, Error *err)
{
    struct stat info;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0) {
        error_input(err, "cannot read %s: %s", path, strerror(errno));
        return -1;
    }
    if (fstat(fd, &info) != 0 || !S_ISREG(info.st_mode)) {
        error_input(err, "cannot read %s: it is %s", path, folder_exists(path) ? "a folder" : "not a regular file");
        close(fd);
        return -1;
    }
    *size = (uint64_t)info.st_size;
    return fd;
}

bool file_read(const char *path, size_t limit, Text *contents, Error *err)
{
    char chunk[16384];
    uint64_t size = 0, total = 0;
    ssize_t got = 0;
    int fd = file_open(path, &size, err);

    if (fd < 0)
        return false;
    text_add(contents, "");
    while (MAX(size, total) <= limit && (got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk))) > 0) {
        text_add_bytes(contents, chunk, (size_t)got);
        total += (uint64_t)got;
    }
    if (got < 0)
        error_system(err, "cannot read %s: %s", path, strerror(errno));
    close(fd);
    if (MAX(size, total) > limit)
        return error_input(err, "%s is larger than the limit of %zu bytes for this kind of file", path, limit);
    return got == 0;
}

bool file_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done)));
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

bool file_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (put < 0)
            return false;
        done += (size_t)put;
    }
    return true;
}

/* A device or a pipe must be written to, and not replaced; so must /dev/stdout, whatever it leads to. */
static bool is_stream(const char *path)
{
    struct stat info;

    return text_starts_with(path, "/dev/std") || text_starts_with(path, "/dev/fd/") ||
           (stat(path, &info) == 0 && (S_ISCHR(info.st_mode) || S_ISFIFO(info.st_mode)));
}

static bool write_stream(const char *path, const void *bytes, size_t size, Error *err)
{
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    bool ok =
        (fd >= 0 && file_write_all(fd, bytes, size)) || error_system(err, "cannot write %s: %s", path, strerror(errno));

    if (fd >= 0)
        close(fd);
    return ok;
}

bool file_write(const char *path, const void *bytes, size_t size, FileKind kind, Error *err)
{
    char draft[PATH_MAX + 32];

    if (is_stream(path))
        return write_stream(path, bytes, size, err);
    snprintf(draft, sizeof draft, "%s.%d.new", path, (int)getpid());
    unlink(draft);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kind == FILE_SECRET ? 0600 : 0666);
    bool ok = fd >= 0 && file_write_all(fd, bytes, size) && (kind != FILE_SECRET || fsync(fd) == 0) &&
              rename(draft, path) == 0;
    if (!ok) {
        error_system(err, "cannot write %s: %s", path, strerror(errno));
        unlink(draft);
    }
    if (fd >= 0)
        close(fd);
    return ok;
}

bool file_exists(const char *path)
{
    struct stat info;

    return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

bool folder_exists(const char *path)
{
    struct stat info;

    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

static bool make_folder(const char *path, mode_t mode, Error *err)
{
    if (folder_exists(path))
        return true;
    char *parents = memory_strdup(path);
    for (char *slash = strchr(parents, '/'); slash; slash = strchr(slash + 1, '/')) {
        bool is_last = !slash[strspn(slash, "/")];
        *slash = '\0';
        mkdir(parents, is_last ? mode : 0777);
        *slash = '/';
    }
    free(parents);
    int cause = mkdir(path, mode) == 0 ? 0 : errno;
    return folder_exists(path) || error_system(err, "cannot make the folder %s: %s", path, strerror(cause));
}

bool folder_make(const char *path, Error *err)
{
    return make_folder(path, 0777, err);
}

bool folder_make_private(const char *path, Error *err)
{
    return make_folder(path, S_IRWXU, err);
}

bool file_close_to_others(const char *path)
{
    struct stat info;

    return stat(path, &info) == 0 && info.st_uid == geteuid() && (info.st_mode & S_IRWXO) &&
           chmod(path, info.st_mode & S_IRWXU) == 0;
}

/* A temporary folder is named kfarm-PLACE-PID-RANDOM. Hosts and containers may share $TMPDIR, so PLACE says among
 * which processes PID counts. */
static const char *temporary_prefix(Arena *arena)
{
    char host[HOST_NAME_MAX + 1] = "";
    struct stat processes = {0};

    gethostname(host, sizeof host - 1);
    stat("/proc/self/ns/pid", &processes);
    return arena_printf(arena, "kfarm-%.8s-",
                        hash_string(arena_printf(arena, "%s %ju", host, (uintmax_t)processes.st_ino)).hex);
}

static void remove_abandoned(const char *parent, const char *prefix)
{
    Arena *scratch = arena_new();
    Strings folders = path_glob(scratch, parent, arena_printf(scratch, "%s[1-9]*-??????", prefix));
    struct stat info;

    VEC_FOR_EACH (folder, folders) {
        pid_t maker = (pid_t)strtol(path_name(*folder) + strlen(prefix), NULL, 10);
        if (lstat(*folder, &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == geteuid() && kill(maker, 0) != 0 &&
            errno == ESRCH)
            folder_remove(*folder);
    }
    arena_free(scratch);
}

char *folder_make_temporary(Arena *arena, Error *err)
{
    const char *given = getenv("TMPDIR"), *parent = given && *given == '/' ? given : "/tmp";
    const char *prefix = temporary_prefix(arena);
    char *path = arena_printf(arena, "%s/%s%d-XXXXXX", parent, prefix, (int)getpid());

    remove_abandoned(parent, prefix);
    if (mkdtemp(path))
        return path;
    error_system(err, "cannot make the folder %s: %s; set TMPDIR to a folder with room", path, strerror(errno));
    return NULL;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    if (path)
        nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
