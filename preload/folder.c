/* No descriptor stays open, since the program may close or count its own. */
#include "preload/folder.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TALLIES_PER_FILE = 256, NAME_BYTES = 64, POLL_MICROSECONDS = 500 };

typedef struct {
    char text[PATH_MAX + NAME_BYTES];
} Path;

static char folder[PATH_MAX];
static Mode mode;
static const PlanHead *plan;

static Path path_of(const char *name, const char *ending)
{
    Path path;

    snprintf(path.text, sizeof path.text, "%s/%.40s%.16s", folder, name, ending);
    return path;
}

void *file_contents(const char *path, size_t *bytes)
{
    FILE *file = fopen(path, "rbe");
    struct stat status;
    char *contents = file && !fstat(fileno(file), &status) ? calloc((size_t)status.st_size + 1, 1) : NULL;

    *bytes = contents ? (size_t)status.st_size : 0;
    if (contents && fread(contents, 1, *bytes, file) != *bytes) {
        free(contents);
        contents = NULL;
    }
    if (file)
        fclose(file);
    return contents;
}

static void open_folder(void)
{
    const char *named = getenv(FOLDER_VARIABLE);
    size_t bytes;

    if (!named)
        return;
    snprintf(folder, sizeof folder, "%s", named);
    plan = file_contents(path_of("plan", "").text, &bytes);
    mode = plan ? MODE_SUBSTITUTE : !access(path_of("questions", "").text, W_OK) ? MODE_RECORD : MODE_OFF;
}

Mode folder_mode(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, open_folder);
    return mode;
}

const PlanHead *folder_plan(void)
{
    return folder_mode() == MODE_SUBSTITUTE ? plan : NULL;
}

bool folder_has(Digest digest, const char *ending)
{
    return !access(path_of(digest_name(digest).text, ending).text, F_OK);
}

bool folder_put(Digest digest, const char *ending, const struct iovec *parts, size_t count)
{
    Path path = path_of(digest_name(digest).text, ending), draft = path_of("draft-XXXXXX", "");

    if (folder_has(digest, ending))
        return true;
    int fd = mkostemp(draft.text, O_CLOEXEC);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "wb");
    bool ok = file != NULL;

    for (size_t i = 0; ok && i < count; i++)
        ok = fwrite(parts[i].iov_base, 1, parts[i].iov_len, file) == parts[i].iov_len;
    ok = file && !fclose(file) && ok && !rename(draft.text, path.text);
    if (!ok && fd >= 0)
        unlink(draft.text);
    return ok;
}

/* A FIFO opens for writing alone only while somebody reads it. */
static bool kfarm_listens(void)
{
    int fd = open(path_of("questions", "").text, O_WRONLY | O_NONBLOCK | O_CLOEXEC);

    return fd >= 0 && !close(fd);
}

Answer *folder_ask(Digest kernel, size_t *bytes)
{
    Path path = path_of(digest_name(kernel).text, ".answer");
    /* Open for reading too, so that the write raises no SIGPIPE. */
    int fd = open(path_of("questions", "").text, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    bool asked = fd >= 0 && write(fd, &kernel, sizeof kernel) == sizeof kernel;

    if (fd >= 0)
        close(fd);
    while (asked && access(path.text, F_OK) && kfarm_listens())
        usleep(POLL_MICROSECONDS);
    Answer *answer = file_contents(path.text, bytes);
    if (*bytes >= sizeof *answer)
        return answer;
    free(answer);
    return NULL;
}

/* The space is taken at once: a store into a hole on a full disk would kill the program. */
static Tally *map_tallies(void)
{
    Path path = path_of("XXXXXX", ".tally");
    size_t bytes = TALLIES_PER_FILE * sizeof(Tally);
    int fd = mkostemps(path.text, (int)strlen(".tally"), O_CLOEXEC);
    void *tallies = fd >= 0 && !posix_fallocate(fd, 0, (off_t)bytes)
                        ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                        : MAP_FAILED;

    if (fd >= 0)
        close(fd);
    return tallies == MAP_FAILED ? NULL : tallies;
}

Tally *folder_new_tally(Digest kernel, Shape shape)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static Tally *tallies, unseen;
    static size_t used;
    static pid_t owner;

    pthread_mutex_lock(&lock);
    if (!tallies || used == TALLIES_PER_FILE || owner != getpid()) {
        tallies = map_tallies();
        used = 0;
        owner = getpid();
    }
    Tally *tally = tallies ? &tallies[used++] : &unseen;
    tally->kernel = kernel;
    tally->shape = shape;
    pthread_mutex_unlock(&lock);
    return tally;
}
