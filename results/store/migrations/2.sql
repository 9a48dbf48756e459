-- The tables of format 2, the first that was released. A new file starts here, and takes the later steps as an old one does.
-- The views are the interface (docs/reference/database.md); the tables may change with a migration.
-- A column's declared type tells results/store/rows.c how to turn it into JSON.

CREATE TABLE run (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,           -- the submitter's, so that a repeated submission is harmless
    kind TEXT NOT NULL,                 -- run, check, import, tune, or finals (a search's best, timed again)
    state TEXT NOT NULL,                -- open, probing, running; then finished, cancelled or rejected
    label TEXT,
    "commit" TEXT,
    branch TEXT,
    command TEXT,
    search JSON TEXT,                   -- the settings of a search, to resume it with
    kfarm_version TEXT,
    private BOOLEAN NOT NULL,           -- served by its submitter's own coordinator
    priority INTEGER NOT NULL,
    wait_seconds REAL NOT NULL,
    started_at TEXT NOT NULL,
    finished_at TEXT,
    jobs INTEGER NOT NULL DEFAULT 0,    -- submitted so far
    total INTEGER NOT NULL DEFAULT 0,
    done INTEGER NOT NULL DEFAULT 0,
    failed INTEGER NOT NULL DEFAULT 0,
    not_run INTEGER NOT NULL DEFAULT 0,
    stop TEXT,                          -- cancelled or rejected: the state that it is on its way to
    message TEXT,                       -- why
    toolchains JSON TEXT                -- {name: recipe}, by which blame finds the run's toolchains again
);
CREATE INDEX run_unfinished ON run (id) WHERE finished_at IS NULL;

CREATE TABLE result (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES run,
    position INTEGER NOT NULL,
    suite TEXT NOT NULL,
    "case" TEXT NOT NULL,
    rival TEXT,
    entry TEXT,
    params JSON TEXT,
    flags TEXT,
    passes JSON TEXT,
    backend TEXT,
    arch TEXT NOT NULL,
    sizes JSON TEXT,
    variant TEXT NOT NULL,
    baseline TEXT,
    status TEXT NOT NULL,
    checked_against TEXT,
    registers INTEGER,
    spill_stores INTEGER,
    spill_loads INTEGER,
    stack_bytes INTEGER,
    shared_bytes INTEGER,
    resources_from TEXT,
    occupancy REAL,
    code_bytes INTEGER,
    compile_ms REAL,
    time_us REAL,
    time_from TEXT,
    baseline_time_us REAL,
    samples_us JSON TEXT,
    timing TEXT,
    disturbed BOOLEAN,
    thread_instructions INTEGER,
    sim_seconds REAL,
    counters JSON TEXT,
    fault JSON TEXT,
    message TEXT,
    warning TEXT,
    remarks JSON TEXT,
    grid JSON TEXT,
    block JSON TEXT,
    toolchain TEXT,
    toolchain_version TEXT,
    toolchain_hash TEXT,
    front_end TEXT,
    device TEXT,
    device_uuid TEXT,
    driver TEXT,
    agent TEXT,
    host TEXT,
    kfarm_version TEXT,
    finished_at TEXT,
    source TEXT,
    source_hash TEXT,
    headers_hash TEXT,
    symbol TEXT,
    ptx_hash TEXT,
    cubin_hash TEXT,
    code_hash TEXT,
    digest TEXT,
    series TEXT,
    expected BOOLEAN,                   -- whether a failure is one that its suite expects
    UNIQUE (run, position)
);
CREATE INDEX result_by_arrival ON result (run);

-- Sources, PTX and cubins, by SHA-256.
CREATE TABLE artefact (
    hash TEXT PRIMARY KEY,
    bytes BLOB NOT NULL
);

CREATE TABLE source (
    run INTEGER NOT NULL REFERENCES run,
    suite TEXT NOT NULL,
    path TEXT NOT NULL,
    hash TEXT NOT NULL REFERENCES artefact,
    PRIMARY KEY (run, suite, path, hash)
) WITHOUT ROWID;

-- What each agent last offered, so that a run can be planned while it is away.
CREATE TABLE agent (
    name TEXT PRIMARY KEY,
    offer JSON TEXT NOT NULL,
    joined_at TEXT NOT NULL
);

-- The work still to do. A task is deleted in the transaction that stores its result, and a job with its last task.
CREATE TABLE queue (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES run,
    needs JSON TEXT NOT NULL,
    probe BOOLEAN NOT NULL
);

CREATE TABLE job (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    queue INTEGER NOT NULL,
    leased BOOLEAN NOT NULL DEFAULT 0,
    holder TEXT,                        -- the last agent to lease it: the only one that may answer
    spec TEXT NOT NULL                  -- JSON, which goes to the agent as it is
);
CREATE INDEX job_in_queue ON job (queue, leased);

-- A result takes from its task every column that the two share, so no agent can change what it is a result of.
CREATE TABLE task (
    job INTEGER NOT NULL,
    position INTEGER NOT NULL,
    suite TEXT,
    "case" TEXT,
    rival TEXT,
    entry TEXT,
    params JSON TEXT,
    flags TEXT,
    passes JSON TEXT,
    backend TEXT,
    arch TEXT,
    sizes JSON TEXT,
    variant TEXT,
    baseline TEXT,
    timing TEXT,
    grid JSON TEXT,
    block JSON TEXT,
    source TEXT,
    source_hash TEXT,
    headers_hash TEXT,
    series_stem TEXT,                   -- what the series takes from these
    spec TEXT NOT NULL,                 -- the variant as its agent gets it
    PRIMARY KEY (job, position)
);

-- The tasks that have no result yet. Their own rows go with their job: deleting each by itself would cost a page of the log.
CREATE TABLE owed (
    job INTEGER NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (job, position)
) WITHOUT ROWID;

-- A run of `kfarm nightly`, once it has been judged. A night follows the one before it in its line: its config's name,
-- and what it is compared against.
CREATE TABLE night (
    run INTEGER PRIMARY KEY REFERENCES run,
    name TEXT NOT NULL,
    line TEXT NOT NULL,
    complete BOOLEAN NOT NULL,
    report JSON TEXT NOT NULL           -- all but its changes
);
CREATE INDEX night_in_line ON night (line, run);

CREATE TABLE change (
    run INTEGER NOT NULL REFERENCES run,
    number INTEGER NOT NULL,
    id TEXT NOT NULL,
    verdict TEXT NOT NULL,
    accepted TEXT,                      -- the note
    record JSON TEXT NOT NULL,
    PRIMARY KEY (run, number)
);
CREATE INDEX change_by_id ON change (id, run);

-- The next night judges this metric against an earlier result, or with NULL against none, and not against the one at
-- `position`. Only the last night of a line has rows.
CREATE TABLE standard (
    run INTEGER NOT NULL REFERENCES run,
    position INTEGER NOT NULL,
    metric TEXT NOT NULL,
    result INTEGER REFERENCES result,
    PRIMARY KEY (run, position, metric)
) WITHOUT ROWID;

-- A user has accepted a change as far as this result shows it.
CREATE TABLE acceptance (
    change TEXT NOT NULL,
    result INTEGER NOT NULL REFERENCES result,
    note TEXT NOT NULL,
    accepted_at TEXT NOT NULL,
    PRIMARY KEY (change, result)
);

-- Notices that their webhook has yet to take. A hook's URL is a secret, so only its hash is here.
CREATE TABLE notice (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES night,
    hook TEXT NOT NULL,
    payload JSON TEXT NOT NULL
);

-- History by kernel, so that a trend costs the same however many runs there are.
-- results/store/views/history.sql fills these tables when a run ends.

CREATE TABLE run_scope (
    run INTEGER PRIMARY KEY REFERENCES run,
    at TEXT NOT NULL,                   -- its start, which orders history
    is_search BOOLEAN NOT NULL,
    suites JSON TEXT NOT NULL,          -- both sorted
    toolchains JSON TEXT NOT NULL,
    entered INTEGER NOT NULL DEFAULT 0  -- the last result that is in history; a resumed search adds later ones
);
CREATE INDEX run_scope_by_time ON run_scope (at) WHERE NOT is_search;

-- One variant on one architecture. It goes on when the toolchain changes, but runs that hold several toolchains give
-- each a lane of its own. The trials of searches are kept apart, and are in no trend.
CREATE TABLE track (
    id INTEGER PRIMARY KEY,
    variant TEXT NOT NULL,
    arch TEXT NOT NULL,
    lane TEXT NOT NULL,
    is_search BOOLEAN NOT NULL,
    suite TEXT NOT NULL,
    "case" TEXT NOT NULL,
    at TEXT NOT NULL,                   -- of its newest point
    newest INTEGER NOT NULL,            -- that point's result
    estimated BOOLEAN,                  -- whether `recent` holds estimates: they never share it with ptxas's counts
    recent TEXT NOT NULL,               -- the registers of its last 30 points, four characters each; a gap is blank
    UNIQUE (variant, arch, lane, is_search)
);
CREATE INDEX track_by_case ON track (suite, "case") WHERE NOT is_search;

CREATE TABLE point (
    track INTEGER NOT NULL,
    at TEXT NOT NULL,
    result INTEGER NOT NULL,
    registers INTEGER,
    estimated BOOLEAN,
    PRIMARY KEY (track, at, result)
) WITHOUT ROWID;

CREATE TABLE series_extent (
    series TEXT PRIMARY KEY,
    suite TEXT NOT NULL,
    "case" TEXT NOT NULL,
    position INTEGER NOT NULL,          -- in its first run
    points INTEGER NOT NULL,
    first_at TEXT NOT NULL,
    last_at TEXT NOT NULL,
    last INTEGER NOT NULL               -- the result that was stored last
) WITHOUT ROWID;
CREATE INDEX series_in_order ON series_extent (suite, "case", position);
