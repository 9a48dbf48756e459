#include "workflows/reduce/oracle.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "common/base/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_MICROSECONDS = 2000 };

bool oracle_is_over(const Oracle *oracle)
{
    return clock_seconds() > oracle->deadline || signals_stop_request();
}

static pid_t start(const char *const *argv, const char *log, Error *err)
{
    int output = open(log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    if (output < 0) {
        error_system(err, "cannot write %s: %s", log, strerror(errno));
        return -1;
    }
    pid_t pid =
        process_start(&(ProcessSpec){.program = argv[0], .argv = argv, .output = output, .own_group = true}, err);
    close(output);
    return pid;
}

/* Whether it succeeded by then. It is not reaped before its group is killed, so the id cannot be another's. */
static bool finish(pid_t pid, double deadline)
{
    siginfo_t info = {0};

    while (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && !info.si_pid &&
           clock_seconds() < deadline && !signals_stop_request())
        usleep(POLL_MICROSECONDS);
    kill(-pid, SIGKILL);
    return process_wait(pid) == 0;
}

bool oracle_ask(Oracle *oracle, Strings texts, size_t *found, Error *err)
{
    Arena *arena = arena_new();
    pid_t *pids = ARENA_ARRAY(arena, pid_t, texts.count);
    double deadline = clock_seconds() + oracle->patience;
    bool ok = true;

    for (size_t i = 0; ok && i < texts.count; i++) {
        const char *input = arena_printf(arena, "%s/%zu.ptx", oracle->scratch, i);
        ok = file_write(input, texts.items[i], strlen(texts.items[i]), FILE_PLAIN, err) &&
             (pids[i] = start((const char *[]){oracle->script, input, NULL}, "/dev/null", err)) > 0;
    }
    *found = texts.count;
    for (size_t i = 0; i < texts.count && pids[i] > 0; i++)
        if (finish(pids[i], *found < i ? 0 : deadline) && *found > i)
            *found = i;
    arena_free(arena);
    return ok;
}

bool oracle_supervise(const Oracle *oracle, const char *const *argv, const char *log, bool *succeeded, Error *err)
{
    pid_t pid = start(argv, log, err);

    *succeeded = pid > 0 && finish(pid, oracle->deadline);
    return pid > 0;
}
