-- History by kernel. These triggers fill its tables when a run ends: an arriving result touches none of them.

-- What each result of an ended run brings to history. An insert here enters one.
DROP VIEW IF EXISTS history_entry;
CREATE VIEW history_entry AS
SELECT result.id AS result, at, is_search,
       iif(json_array_length(run_scope.toolchains) > 1, coalesce(toolchain, ''), '') AS lane,
       variant, arch, suite, "case", position, series, registers, resources_from = 'estimate' AS estimated
FROM result CROSS JOIN run_scope USING (run) CROSS JOIN run ON run.id = result.run
WHERE status <> 'not-run' AND NOT aside;

CREATE TRIGGER enter_result INSTEAD OF INSERT ON history_entry
BEGIN
    INSERT INTO track (variant, arch, lane, is_search, suite, "case", at, newest, estimated, recent)
    VALUES (NEW.variant, NEW.arch, NEW.lane, NEW.is_search, NEW.suite, NEW."case", NEW.at, NEW.result, NEW.estimated,
            printf('%4s', NEW.registers))
    ON CONFLICT (variant, arch, lane, is_search) DO UPDATE
    SET at = NEW.at, newest = NEW.result, estimated = coalesce(NEW.estimated, estimated),
        recent = substr(iif(estimated <> NEW.estimated, '', recent) || excluded.recent, -120)
    WHERE NEW.at >= at;

    INSERT INTO point
    SELECT id, NEW.at, NEW.result, NEW.registers, NEW.estimated FROM track
    WHERE variant = NEW.variant AND arch = NEW.arch AND lane = NEW.lane AND is_search = NEW.is_search;

    INSERT INTO series_extent
    SELECT NEW.series, NEW.suite, NEW."case", NEW.position, 1, NEW.at, NEW.at, NEW.result WHERE NEW.series IS NOT NULL
    ON CONFLICT (series) DO UPDATE
    SET points = points + 1, first_at = min(first_at, NEW.at), last_at = max(last_at, NEW.at), last = max(last, NEW.result);
END;

DROP VIEW IF EXISTS result_branch;
CREATE VIEW result_branch AS SELECT result.id, branch FROM result JOIN run ON run.id = result.run;

-- An insert here reads a track's recent registers anew: those of its newest point's branch.
DROP VIEW IF EXISTS stale_track;
CREATE VIEW stale_track (id) AS SELECT NULL WHERE 0;

CREATE TRIGGER refresh_track INSTEAD OF INSERT ON stale_track
BEGIN
    UPDATE track SET recent = (
        SELECT group_concat(figure, '') FROM (
            SELECT * FROM (
                SELECT at, result, printf('%4s', iif(estimated = track.estimated, registers, NULL)) AS figure
                FROM point WHERE point.track = track.id AND (SELECT branch FROM result_branch WHERE id = point.result)
                                                         IS (SELECT branch FROM result_branch WHERE id = track.newest)
                ORDER BY at DESC, result DESC LIMIT 30)
            ORDER BY at, result))
    WHERE id = NEW.id;
END;

DROP TRIGGER IF EXISTS enter_run;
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

    -- The recent registers that it was appended to may be another branch's.
    INSERT INTO stale_track SELECT id FROM track
    WHERE variant IN (SELECT variant FROM result
                      WHERE run = NEW.id AND EXISTS (SELECT 1 FROM run WHERE branch IS NOT NEW.branch AND kind <> 'check'))
          AND NOT is_search AND NEW.branch IS NOT (SELECT branch FROM result_branch WHERE id = (
              SELECT result FROM point WHERE point.track = track.id ORDER BY at DESC, result DESC LIMIT 1 OFFSET 1));

    UPDATE run_scope
    SET entered = coalesce((SELECT max(id) FROM result WHERE run = NEW.id AND status <> 'not-run'), 0)
    WHERE run = NEW.id AND NOT NEW.aside;
END;

-- A night's second look may replace a result after its run has ended.
DROP TRIGGER IF EXISTS amend_registers;
CREATE TRIGGER amend_registers AFTER UPDATE OF registers ON result WHEN NEW.registers IS NOT OLD.registers
BEGIN
    UPDATE point SET registers = NEW.registers, estimated = NEW.resources_from = 'estimate'
    WHERE track IN (SELECT id FROM track WHERE variant = NEW.variant AND arch = NEW.arch)
          AND at = (SELECT at FROM run_scope WHERE run = NEW.run) AND result = NEW.id;
    UPDATE track SET estimated = coalesce(estimated, NEW.resources_from = 'estimate')
    WHERE variant = NEW.variant AND arch = NEW.arch;
    INSERT INTO stale_track SELECT id FROM track WHERE variant = NEW.variant AND arch = NEW.arch;
END;

DROP TRIGGER IF EXISTS amend_series;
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
    ON CONFLICT (series) DO UPDATE
    SET points = points + 1, last_at = max(last_at, excluded.last_at), last = max(last, NEW.id);
END;

DROP VIEW IF EXISTS trends;
CREATE VIEW trends AS
SELECT point.at AS started_at, CAST(strftime('%s', point.at) AS INTEGER) AS time, track.suite,
       track."case" AS case_name, rival, params, flags, passes,
       backend, track.arch, track.variant, toolchain, toolchain_version, device, run, position, status,
       result.registers, spill_stores, spill_loads, stack_bytes, shared_bytes, resources_from, occupancy, time_us,
       time_from, series, point.result = newest AS is_latest, "commit" AS commit_sha, subject, commit_url, branch
FROM track JOIN point ON point.track = track.id JOIN result ON result.id = point.result
     LEFT JOIN run ON run.id = result.run
WHERE NOT is_search;
