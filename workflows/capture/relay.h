/* Passes the signals that kfarm gets on to the user's program, which must get each just once. */
#ifndef WORKFLOWS_CAPTURE_RELAY_H
#define WORKFLOWS_CAPTURE_RELAY_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    int signals; /* readable when one has come, or a child has ended */
    sigset_t mask_before;
    sighandler_t on_child_before;
    pid_t witness;
    uint64_t witnessed; /* a bit for each signal that went to the group, until kfarm has read its own copy */
} Relay;

/* Call relay_close even if it fails. */
bool relay_open(Relay *relay);

/* For the program, before it starts: its signals become as kfarm found them. */
void relay_restore(const Relay *relay);

void relay_pass_on(Relay *relay, pid_t program);
void relay_close(Relay *relay);

#endif
