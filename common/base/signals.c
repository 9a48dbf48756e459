#include "common/base/signals.h"

#include <poll.h>
#include <signal.h>
#include <stddef.h>

static volatile sig_atomic_t request;
static sighandler_t on_file_limit_before;

static void note_signal(int number)
{
    request = number == SIGTERM && request == STOP_NONE ? STOP_DRAIN : STOP_NOW;
}

void signals_survive_file_limit(void)
{
    on_file_limit_before = signal(SIGXFSZ, SIG_IGN);
}

void signals_restore_file_limit(void)
{
    signal(SIGXFSZ, on_file_limit_before);
}

void signals_catch(void)
{
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART}, hangup;

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    /* nohup's choice stands. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

StopRequest signals_stop_request(void)
{
    return (StopRequest)request;
}

void signals_sleep(double seconds)
{
    poll(NULL, 0, (int)(seconds * 1000));
}
