/* What a night is compared against: the standing record of its line, a pinned run, or the run of a merge base. */
#ifndef WORKFLOWS_REGRESS_BASE_H
#define WORKFLOWS_REGRESS_BASE_H

#include "results/judge/standing.h"
#include "workflows/regress/config.h"
#include "workflows/runs/client.h"

typedef struct {
    json_t *kept;     /* the caller's list, which gains the answers that the rest borrows from */
    const char *line; /* nights follow each other within it */
    bool is_rolling;  /* the line has a standing record */
    bool is_copied;   /* that is a new branch's, so tonight must store all of it */
    int64_t pinned;   /* else the run that stands for one, once it is known */
    Standings standings;
    const char *problem;    /* why the pinned run is not whole, or NULL */
    const json_t *previous; /* the report of the line's last night, or NULL */
    const char *ancestors;  /* the merge base and the commits before it, a line each */
    bool is_mistaken;       /* the config asks for a base that there is not */
    bool is_foreign;        /* its name is that of another config's line */
} Base;

/* Before the run, so that a base that is not there costs no night. */
bool base_open(Client *client, const NightlyConfig *config, Base *base, Error *err);

/* As much of that as a night that could not be held needs: its line, and the line's past. */
bool base_open_line(Client *client, const NightlyConfig *config, Base *base, Error *err);

/* Refuses a config that has nothing but its name in common with the line. */
bool base_check_name(Base *base, const NightlyConfig *config, const Plan *plan, Error *err);

/* After the run, which a merge base's run has to cover. */
bool base_settle(Client *client, const NightlyConfig *config, int64_t run, Base *base, Error *err);

#endif
