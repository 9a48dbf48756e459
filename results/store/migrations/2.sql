-- Format 2: nights and their changes, the webhooks' outbox, expected failures, and history by kernel.

-- The tasks that have no result yet. Their own rows go with their job: deleting each by itself would cost a page of the log.
CREATE TABLE owed (
    job INTEGER NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (job, position)
) WITHOUT ROWID;
INSERT INTO owed SELECT job, position FROM task;

CREATE VIEW owed_task AS SELECT task.* FROM owed CROSS JOIN task USING (job, position);

-- {name: recipe}, by which blame finds a run's toolchains again.
ALTER TABLE run ADD COLUMN toolchains JSON TEXT;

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

CREATE VIEW nights AS
SELECT run, name, line,
       CASE WHEN NOT complete THEN 'incomplete'
            WHEN EXISTS (SELECT 1 FROM change WHERE change.run = night.run AND verdict = 'regression' AND accepted IS NULL)
            THEN 'regressed' ELSE 'clean' END AS verdict
FROM night;

CREATE VIEW changes AS
SELECT run, id, json_extract(record, '$.suite') AS suite, json_extract(record, '$.case') AS case_name,
       json_extract(record, '$.variant') AS variant, json_extract(record, '$.arch') AS arch,
       json_extract(record, '$.toolchain') AS toolchain, json_extract(record, '$.metric') AS metric,
       json_extract(record, '$.old') AS old, json_extract(record, '$.new') AS new, verdict,
       json_extract(record, '$.rule') AS rule, json_extract(record, '$.stage') AS stage,
       json_extract(record, '$.since') AS since, accepted
FROM change JOIN night USING (run);

-- Whether a failure is one that its suite expects.
ALTER TABLE result ADD COLUMN expected BOOLEAN;

DROP VIEW results;
CREATE VIEW results AS
SELECT run, (SELECT label FROM run WHERE run.id = result.run) AS label, suite, "case" AS case_name, rival, entry, params,
       flags, passes, backend, arch, sizes, variant, baseline, status, checked_against, registers, spill_stores,
       spill_loads, stack_bytes, shared_bytes, resources_from, occupancy, code_bytes, compile_ms, time_us, time_from,
       baseline_time_us, samples_us, timing, disturbed, thread_instructions, sim_seconds, counters, fault, message,
       warning, remarks, grid, block, toolchain, toolchain_version, toolchain_hash, front_end, device, device_uuid, driver,
       agent, host, kfarm_version, finished_at, source, source_hash, headers_hash, symbol, ptx_hash, cubin_hash, code_hash,
       digest, series, expected
FROM result;

-- History by kernel, so that a trend costs the same however many runs there are.
-- A trigger fills these tables when a run ends: an arriving result touches none of them.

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

-- What each result of an ended run brings to history. An insert here enters one.
CREATE VIEW history_entry AS
SELECT result.id AS result, at, is_search, iif(json_array_length(toolchains) > 1, coalesce(toolchain, ''), '') AS lane,
       variant, arch, suite, "case", position, series, registers, resources_from = 'estimate' AS estimated
FROM result CROSS JOIN run_scope USING (run) WHERE status <> 'not-run';

CREATE TRIGGER enter_result INSTEAD OF INSERT ON history_entry
BEGIN
    INSERT INTO track (variant, arch, lane, is_search, suite, "case", at, newest, estimated, recent)
    VALUES (NEW.variant, NEW.arch, NEW.lane, NEW.is_search, NEW.suite, NEW."case", NEW.at, NEW.result, NEW.estimated,
            printf('%4s', NEW.registers))
    ON CONFLICT DO UPDATE SET at = NEW.at, newest = NEW.result, estimated = coalesce(NEW.estimated, estimated),
                              recent = substr(iif(estimated <> NEW.estimated, '', recent) || excluded.recent, -120)
    WHERE NEW.at >= at;

    INSERT INTO point
    SELECT id, NEW.at, NEW.result, NEW.registers, NEW.estimated FROM track
    WHERE variant = NEW.variant AND arch = NEW.arch AND lane = NEW.lane AND is_search = NEW.is_search;

    INSERT INTO series_extent
    SELECT NEW.series, NEW.suite, NEW."case", NEW.position, 1, NEW.at, NEW.at, NEW.result WHERE NEW.series IS NOT NULL
    ON CONFLICT DO UPDATE SET points = points + 1, first_at = min(first_at, NEW.at), last_at = max(last_at, NEW.at),
                              last = max(last, NEW.result);
END;

-- An insert here reads a track's recent registers anew.
CREATE VIEW stale_track (id) AS SELECT NULL WHERE 0;

CREATE TRIGGER refresh_track INSTEAD OF INSERT ON stale_track
BEGIN
    UPDATE track SET recent = (
        SELECT group_concat(figure, '') FROM (
            SELECT * FROM (
                SELECT at, result, printf('%4s', iif(estimated = track.estimated, registers, NULL)) AS figure
                FROM point WHERE point.track = track.id ORDER BY at DESC, result DESC LIMIT 30)
            ORDER BY at, result))
    WHERE id = NEW.id;
END;

CREATE TRIGGER enter_run AFTER UPDATE OF finished_at ON run
WHEN NEW.finished_at IS NOT NULL AND NEW.kind NOT IN ('check', 'finals')
BEGIN
    INSERT INTO run_scope (run, at, is_search, suites, toolchains) VALUES (
        NEW.id, NEW.started_at, NEW.kind = 'tune',
        (SELECT json_group_array(suite) FROM (SELECT DISTINCT suite FROM result WHERE run = NEW.id ORDER BY 1)),
        (SELECT json_group_array(toolchain) FROM (
            SELECT DISTINCT toolchain FROM result WHERE run = NEW.id AND toolchain IS NOT NULL ORDER BY 1)))
    ON CONFLICT DO NOTHING;

    INSERT INTO history_entry SELECT * FROM history_entry WHERE result IN (
        SELECT id FROM result WHERE run = NEW.id AND id > (SELECT entered FROM run_scope WHERE run = NEW.id));

    -- A run with an earlier date, such as an import, lands in the middle of its tracks.
    INSERT INTO stale_track SELECT id FROM track
    WHERE at > NEW.started_at AND variant IN (
        SELECT variant FROM result
        WHERE run = NEW.id AND EXISTS (SELECT 1 FROM run_scope WHERE NOT is_search AND at > NEW.started_at));

    UPDATE run_scope
    SET entered = coalesce((SELECT max(id) FROM result WHERE run = NEW.id AND status <> 'not-run'), 0) WHERE run = NEW.id;
END;

-- A night's second look may replace a result after its run has ended.
CREATE TRIGGER amend_registers AFTER UPDATE OF registers ON result WHEN NEW.registers IS NOT OLD.registers
BEGIN
    UPDATE point SET registers = NEW.registers, estimated = NEW.resources_from = 'estimate'
    WHERE track IN (SELECT id FROM track WHERE variant = NEW.variant AND arch = NEW.arch)
          AND at = (SELECT at FROM run_scope WHERE run = NEW.run) AND result = NEW.id;
    UPDATE track SET estimated = coalesce(estimated, NEW.resources_from = 'estimate')
    WHERE variant = NEW.variant AND arch = NEW.arch;
    INSERT INTO stale_track SELECT id FROM track WHERE variant = NEW.variant AND arch = NEW.arch;
END;

CREATE TRIGGER amend_series AFTER UPDATE OF series ON result
WHEN NEW.series IS NOT OLD.series AND NEW.id <= (SELECT entered FROM run_scope WHERE run = NEW.run)
BEGIN
    UPDATE series_extent SET points = points - 1, last = iif(last = NEW.id, coalesce(
        (SELECT max(result) FROM track CROSS JOIN point ON point.track = track.id CROSS JOIN result ON result.id = result
         WHERE track.variant = NEW.variant AND track.arch = NEW.arch AND result.series = OLD.series), 0), last)
    WHERE series = OLD.series AND OLD.status <> 'not-run';
    DELETE FROM series_extent WHERE series = OLD.series AND points = 0;
    INSERT INTO series_extent SELECT series, suite, "case", position, 1, at, at, result FROM history_entry
    WHERE result = NEW.id
    ON CONFLICT DO UPDATE SET points = points + 1, last_at = max(last_at, excluded.last_at), last = max(last, NEW.id);
END;

-- Enters what earlier formats stored.
UPDATE run SET finished_at = finished_at WHERE finished_at IS NOT NULL;

CREATE VIEW trends AS
SELECT point.at AS started_at, unixepoch(point.at) AS time, track.suite, track."case" AS case_name, rival, params, flags,
       passes, backend, track.arch, track.variant, toolchain, toolchain_version, device, run, position, status,
       result.registers, spill_stores, spill_loads, stack_bytes, shared_bytes, resources_from, occupancy, time_us,
       time_from, series, point.result = newest AS is_latest
FROM track JOIN point ON point.track = track.id JOIN result ON result.id = point.result WHERE NOT is_search;
