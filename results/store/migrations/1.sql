-- Format 1. The views are the interface (docs/reference/database.md); the tables may change with a migration.
-- A column's declared type tells results/store/db.c how to turn it into JSON.

CREATE TABLE run (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,           -- the submitter's, so that a repeated submission is harmless
    kind TEXT NOT NULL,                 -- run, check, tune, or finals (a search's best, timed again)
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
    message TEXT                        -- why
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

CREATE VIEW runs AS
SELECT id AS run, label, state, "commit" AS commit_sha, branch, command, started_at, finished_at, total, done, failed,
       not_run, message
FROM run WHERE kind <> 'check';

CREATE VIEW results AS
SELECT run, (SELECT label FROM run WHERE run.id = result.run) AS label, suite, "case" AS case_name, rival, entry, params,
       flags, passes, backend, arch, sizes, variant, baseline, status, checked_against, registers, spill_stores,
       spill_loads, stack_bytes, shared_bytes, resources_from, occupancy, code_bytes, compile_ms, time_us, time_from,
       baseline_time_us, samples_us, timing, disturbed, thread_instructions, sim_seconds, counters, fault, message,
       warning, remarks, grid, block, toolchain, toolchain_version, toolchain_hash, front_end, device, device_uuid, driver,
       agent, host, kfarm_version, finished_at, source, source_hash, headers_hash, symbol, ptx_hash, cubin_hash, code_hash,
       digest, series
FROM result;

CREATE VIEW artefacts AS SELECT hash, bytes FROM artefact;

CREATE VIEW sources AS SELECT run, suite, path, hash, bytes FROM source JOIN artefact USING (hash);
