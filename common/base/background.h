/* A piece of work on a thread of its own. */
#ifndef COMMON_BASE_BACKGROUND_H
#define COMMON_BASE_BACKGROUND_H

#include <pthread.h>
#include <stdbool.h>

typedef struct {
    pthread_t thread;
    bool is_running;
} Background;

/* Where no thread is to be had, the work is done before this returns. */
static inline void background_start(Background *background, void *(*work)(void *context), void *context)
{
    background->is_running = pthread_create(&background->thread, NULL, work, context) == 0;
    if (!background->is_running)
        work(context);
}

/* It may be called again, or with nothing started. */
static inline void background_wait(Background *background)
{
    if (background->is_running)
        pthread_join(background->thread, NULL);
    background->is_running = false;
}

#endif
