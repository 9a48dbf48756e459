/* A signal for the whole process group, as from a terminal or `kill %1`, has reached the program too, and many programs
 * take a second one as an order to quit without saving. A signal does not say to whom it was sent. So an idle process
 * in the group, the witness, blocks all signals: one that is pending there too went to the group. */
#include "workflows/capture/relay.h"

#include "common/base/process.h"
#include "common/base/vec.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define PENDING_LABEL "ShdPnd:"

/* It becomes another program, so that a signal for all processes named kfarm passes it by. */
static pid_t start_witness(void)
{
    return process_start(&(ProcessSpec){"/bin/sleep", .argv = (const char *[]){"sleep", "1000000000", NULL}},
                         &(Error){0});
}

static void end_witness(pid_t witness)
{
    if (witness > 0 && kill(witness, SIGKILL) == 0)
        process_wait(witness);
}

/* Bit 0 stands for signal 1. */
static uint64_t pending_in(pid_t process)
{
    char line[128];
    uint64_t pending = 0;

    snprintf(line, sizeof line, "/proc/%d/status", (int)process);
    FILE *status = fopen(line, "re");
    while (status && fgets(line, sizeof line, status))
        if (text_starts_with(line, PENDING_LABEL))
            pending = strtoull(line + sizeof PENDING_LABEL, NULL, 16);
    if (status)
        fclose(status);
    return pending;
}

bool relay_open(Relay *relay)
{
    /* kfarm must stop and go on with the program, for the shell to see that. */
    static const int of_job_control[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
    sigset_t caught;

    sigfillset(&caught);
    for (size_t i = 0; i < COUNT_OF(of_job_control); i++)
        sigdelset(&caught, of_job_control[i]);
    *relay = (Relay){.on_child_before = signal(SIGCHLD, SIG_DFL)};
    sigprocmask(SIG_BLOCK, &caught, &relay->mask_before);
    relay->witness = start_witness();
    relay->signals = signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC);
    return relay->signals >= 0;
}

void relay_restore(const Relay *relay)
{
    signal(SIGCHLD, relay->on_child_before);
    sigprocmask(SIG_SETMASK, &relay->mask_before, NULL);
}

/* A signal stays pending in the witness, so another takes its place, and what the old one got is kept. */
static bool was_for_group(Relay *relay, uint32_t number)
{
    uint64_t bit = UINT64_C(1) << (number - 1);
    pid_t old = relay->witness;

    if (pending_in(old) & bit) {
        relay->witness = start_witness();
        relay->witnessed |= pending_in(old);
        end_witness(old);
    }
    bool was = relay->witnessed & bit;
    relay->witnessed &= ~bit;
    return was;
}

void relay_pass_on(Relay *relay, pid_t program)
{
    struct signalfd_siginfo got;

    while (read(relay->signals, &got, sizeof got) == sizeof got) {
        /* kfarm itself is the sender when a write of its own fails. */
        if (got.ssi_signo == SIGCHLD || (pid_t)got.ssi_pid == getpid())
            continue;
        bool has_it = was_for_group(relay, got.ssi_signo) && getpgid(program) == getpgrp();
        if (!has_it && (pid_t)got.ssi_pid != program)
            kill(program, (int)got.ssi_signo);
    }
}

void relay_close(Relay *relay)
{
    end_witness(relay->witness);
    if (relay->signals >= 0)
        close(relay->signals);
    sigprocmask(SIG_SETMASK, &relay->mask_before, NULL);
}
