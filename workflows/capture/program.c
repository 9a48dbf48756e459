#include "workflows/capture/program.h"

#include "common/base/path.h"
#include "common/base/process.h"
#include "common/base/signals.h"
#include "workflows/capture/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define LIBRARY_NAME "libkfarm-preload.so"
enum { NOT_EXECUTABLE = 126, NOT_FOUND = 127 };

/* Beside the program in a build, and under lib/ once it is installed. */
static const char *find_library(Arena *arena, Error *err)
{
    const char *self = path_real(arena, PROCESS_SELF), *folder = self ? path_folder(arena, self) : ".";
    const char *path = path_real(arena, path_join(arena, folder, LIBRARY_NAME));

    if (!path && !(path = path_real(arena, path_join(arena, folder, "../lib/kfarm/" LIBRARY_NAME))))
        error_system(err, "%s is neither in %s nor in ../lib/kfarm from there; install kfarm again", LIBRARY_NAME,
                     folder);
    return path;
}

/* LD_PRELOAD cannot hold a path with a space or a colon, so such a one is reached through a link. */
static const char *preloadable(Arena *arena, const char *library, const char *folder, Error *err)
{
    const char *link = path_join(arena, folder, LIBRARY_NAME);

    if (!library || !strpbrk(library, " :"))
        return library;
    if (!strpbrk(link, " :") && symlink(library, link) == 0)
        return link;
    error_input(err, "the loader cannot preload %s, whose path has a space or a colon; move kfarm", library);
    return NULL;
}

static void append_variable(Arena *arena, const char *name, const char *more)
{
    const char *old = getenv(name);

    setenv(name, old && *old ? arena_printf(arena, "%s:%s", old, more) : more, true);
}

static _Noreturn void become_program(Arena *arena, const Program *program, const char *library, const Relay *relay)
{
    Strings argv = {0};

    VEC_FOR_EACH (word, program->words)
        VEC_PUSH(arena, argv, *word);
    VEC_PUSH(arena, argv, NULL);
    append_variable(arena, "LD_PRELOAD", library);
    /* A program that was built with ASan would refuse to start behind another library. */
    append_variable(arena, "ASAN_OPTIONS", "verify_asan_link_order=0");
    setenv(FOLDER_VARIABLE, program->folder, true);
    setenv(VERIFY_VARIABLE, arena_printf(arena, "%u", program->verify), true);
    signals_restore_file_limit();
    relay_restore(relay);
    execvp(argv.items[0], (char *const *)argv.items);
    int status = errno == ENOENT ? NOT_FOUND : NOT_EXECUTABLE;
    fprintf(stderr, "kfarm: cannot run %s: %s\n", argv.items[0], strerror(errno));
    _exit(status);
}

static int serve(const Program *program, pid_t child, Relay *relay, int questions)
{
    struct pollfd watched[] = {{relay->signals, POLLIN, 0}, {questions, POLLIN, 0}};
    Digest kernel;
    int status = 0;

    while (waitpid(child, &status, WNOHANG) == 0) {
        poll(watched, COUNT_OF(watched), -1);
        relay_pass_on(relay, child);
        if (questions >= 0 && read(questions, &kernel, sizeof kernel) == sizeof kernel)
            program->answer(program->context, kernel);
    }
    return status;
}

static int open_questions(Arena *arena, const Program *program)
{
    const char *path = path_join(arena, program->folder, "questions");

    return mkfifo(path, S_IRUSR | S_IWUSR) == 0 ? open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC) : -1;
}

bool program_run(Arena *arena, const Program *program, int *status, Error *err)
{
    const char *library = preloadable(arena, find_library(arena, err), program->folder, err);
    Relay relay;

    if (!library)
        return false;
    int questions = program->answer ? open_questions(arena, program) : -1;
    if (program->answer && questions < 0)
        return error_system(err, "cannot make a FIFO in %s: %s; choose a folder on a local disk", program->folder,
                            strerror(errno));
    pid_t child = relay_open(&relay) ? process_fork(SIGKILL) : -1;
    if (child == 0)
        become_program(arena, program, library, &relay);
    if (child < 0)
        error_system(err, "cannot start %s: %s", program->words.items[0], strerror(errno));
    else
        *status = serve(program, child, &relay, questions);
    if (questions >= 0)
        close(questions);
    relay_close(&relay);
    return child > 0;
}
