/* Requests to stop. A signal interrupts a blocking poll, and the loop asks here. */
#ifndef COMMON_BASE_SIGNALS_H
#define COMMON_BASE_SIGNALS_H

typedef enum {
    STOP_NONE,
    STOP_DRAIN, /* SIGTERM: finish what is under way */
    STOP_NOW,   /* SIGINT, SIGHUP, or a second SIGTERM */
} StopRequest;

/* Makes a write past the limit on a file's size fail, instead of killing the process. */
void signals_survive_file_limit(void);

/* Undoes that, for a user's program that is about to start. */
void signals_restore_file_limit(void);

/* Also ignores SIGPIPE and SIGXFSZ, so that a write fails instead of killing the process. */
void signals_catch(void);
StopRequest signals_stop_request(void);

/* Returns early on a signal. */
void signals_sleep(double seconds);

#endif
