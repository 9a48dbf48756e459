#include "agent/sim/model/path.h"

/* In visits: how far back divergent lanes or a call may have left a stretch, and how long a loop of tries is. */
enum { LOOK_BACK = 16, POLLING_LOOP = 4 };

void path_free(Path *path)
{
    for (unsigned w = 0; w < MAX_WARPS; w++) {
        VEC_FREE(path->warps[w].visits);
        VEC_FREE(path->warps[w].cues);
    }
    VEC_FOR_EACH (venue, path->venues)
        VEC_FREE(venue->gates);
    VEC_FREE(path->venues);
    VEC_FREE(path->arrivals);
}

void path_enter(Path *path, unsigned warp, uint32_t stretch)
{
    VEC_PUSH(NULL, path->warps[warp].visits, (Visit){stretch, 0});
}

/* The latest of all, if the stretch has none lately. */
static uint32_t latest_visit(const Track *track, uint32_t stretch)
{
    size_t count = track->visits.count;

    for (size_t back = 1; back <= MIN(count, LOOK_BACK); back++)
        if (track->visits.items[count - back].stretch == stretch)
            return (uint32_t)(count - back);
    return (uint32_t)MAX(count, 1) - 1;
}

void path_enter_arm(Path *path, unsigned warp, const SimInstr *first)
{
    Track *track = &path->warps[warp];

    track->visits.items[latest_visit(track, first->stretch)].arms |= lane_bit(first->arm - 1);
}

static uint32_t find_gate(Path *path, Meeting meeting)
{
    size_t at = 0;

    while (at < path->venues.count && path->venues.items[at].place != meeting.place)
        at++;
    if (at == path->venues.count)
        VEC_PUSH(NULL, path->venues, (Venue){.place = meeting.place});

    Venue *venue = &path->venues.items[at];
    while (venue->gates.count <= meeting.phase) {
        VEC_PUSH(NULL, venue->gates, (uint32_t)path->arrivals.count);
        VEC_PUSH(NULL, path->arrivals, 0);
    }
    return venue->gates.items[meeting.phase];
}

/* The lanes of one instruction share a cue. */
static void add_cue(Track *track, Cue cue)
{
    Cue *last = track->cues.count ? &track->cues.items[track->cues.count - 1] : NULL;

    if (last && last->visit == cue.visit && last->instr == cue.instr && last->gate == cue.gate &&
        last->arrives == cue.arrives && last->waits == cue.waits) {
        last->times++;
        last->is_remote |= cue.is_remote;
    } else {
        VEC_PUSH(NULL, track->cues, cue);
    }
}

void path_meet(Path *path, unsigned warp, const Code *code, uint32_t instr, Meeting meeting)
{
    Track *track = &path->warps[warp];
    const Cue *failure = &track->failure;
    Cue cue = {latest_visit(track, code->instrs[instr].stretch),
               instr,
               0,
               1,
               meeting.arrives,
               meeting.waits,
               meeting.is_remote};

    if (failure->times && failure->instr == instr && track->cues.count == track->cues_at_failure &&
        cue.visit - failure->visit <= POLLING_LOOP) {
        cue.visit = failure->visit;
        track->visits.count = cue.visit + 1;
    }
    track->failure = meeting.arrives || meeting.waits ? (Cue){0} : cue;
    track->cues_at_failure = track->cues.count;
    if (failure->times || meeting.phase == NO_PHASE)
        return;
    cue.gate = find_gate(path, meeting);
    path->arrivals.items[cue.gate] += cue.arrives;
    add_cue(track, cue);
}

void path_copy(Path *path, unsigned warp, const Code *code, uint32_t instr)
{
    Track *track = &path->warps[warp];

    add_cue(track, (Cue){latest_visit(track, code->instrs[instr].stretch), instr, .times = 1});
}
