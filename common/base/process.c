#include "common/base/process.h"

#include "common/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_OUTPUT_BYTES = 64 << 20, EXEC_FAILED = 127 };

pid_t process_fork(int orphan_signal)
{
    pid_t parent = getpid(), pid = fork();

    if (pid == 0 && (prctl(PR_SET_PDEATHSIG, orphan_signal ? orphan_signal : SIGKILL) != 0 || getppid() != parent))
        _exit(EXEC_FAILED);
    return pid;
}

/* Runs between fork and exec, beside the ghosts of other threads: system calls only. */
static void become(const ProcessSpec *spec, int report)
{
    int output = spec->output ? spec->output : STDERR_FILENO;

    report = fcntl(report, F_DUPFD_CLOEXEC, PROCESS_CHANNEL_FD + 1);
    if (spec->own_group) {
        setpgid(0, 0);
        signal(SIGTTOU, SIG_IGN);
    }
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    if (spec->channel) {
        dup2(spec->channel, PROCESS_CHANNEL_FD);
        fcntl(PROCESS_CHANNEL_FD, F_SETFD, 0);
    }
    execv(spec->program, (char *const *)spec->argv);
    int cause = errno;
    _exit(write(report, &cause, sizeof cause) < 0 ? 1 : EXEC_FAILED);
}

pid_t process_start(const ProcessSpec *spec, Error *err)
{
    int report[2], cause = 0;
    pid_t pid = -1;

    if (pipe2(report, O_CLOEXEC) != 0) {
        cause = errno;
    } else {
        pid = process_fork(spec->orphan_signal);
        if (pid == 0)
            become(spec, report[1]);
        cause = pid < 0 ? errno : 0;
        close(report[1]);
        if (pid > 0 && TEMP_FAILURE_RETRY(read(report[0], &cause, sizeof cause)) > 0)
            process_wait(pid);
        close(report[0]);
    }
    if (!cause)
        return pid;
    error_system(err, "cannot start %s: %s", spec->program, strerror(cause));
    return -1;
}

int process_wait(pid_t pid)
{
    int status = 0;

    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return status;
}

bool process_run(const char *const *argv, Text *output, int *status, Error *err)
{
    char chunk[16384];
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_system(err, "cannot start %s: %s", argv[0], strerror(errno));
    pid_t pid = process_start(&(ProcessSpec){.program = argv[0], .argv = argv, .output = ends[1]}, err);
    close(ends[1]);
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(ends[0], chunk, sizeof chunk))) > 0;)
        if (output->length < MAX_OUTPUT_BYTES)
            text_add_bytes(output, chunk, (size_t)got);
    close(ends[0]);
    if (pid > 0)
        *status = process_wait(pid);
    return pid > 0;
}

ProcessEnd process_describe_end(int status)
{
    ProcessEnd end;

    if (WIFSIGNALED(status))
        snprintf(end.text, sizeof end.text, "was killed by signal %d (%s)", WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    else
        snprintf(end.text, sizeof end.text, "exited with status %d", WEXITSTATUS(status));
    return end;
}

unsigned process_core_count(void)
{
    cpu_set_t cores;

    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)MAX(CPU_COUNT(&cores), 1) : 1;
}
