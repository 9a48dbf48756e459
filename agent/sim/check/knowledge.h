/* A set of facts, each a key and a time. Sets never change, and share their parts, so that a thousand blocks can each
 * hold what all the others have done, and host threads can hand sets to each other. NULL is the empty set. */
#ifndef AGENT_SIM_CHECK_KNOWLEDGE_H
#define AGENT_SIM_CHECK_KNOWLEDGE_H

#include <stdint.h>

typedef int32_t Time;
typedef struct Knowledge Knowledge;

/* These three return a set for the caller to drop. A union keeps the later time of each key. */
Knowledge *knowledge_fact(uint64_t key, Time time);
Knowledge *knowledge_union(Knowledge *a, Knowledge *b);
Knowledge *knowledge_hold(Knowledge *set);

void knowledge_drop(Knowledge *set);

/* Drops `*set`, and puts `taken` in its place. */
void knowledge_replace(Knowledge **set, Knowledge *taken);

/* 0 for a key that it lacks. */
Time knowledge_time(const Knowledge *set, uint64_t key);

#endif
