-- Format 3: a night's verdict is stored, and the standing record outlives the nights that lack a variant.

-- The judge sets the two, and again after an acceptance. A night that is not complete is `incomplete`.
ALTER TABLE night ADD COLUMN regressed BOOLEAN NOT NULL DEFAULT 0;
UPDATE night SET regressed = run IN (SELECT run FROM change WHERE verdict = 'regression' AND accepted IS NULL);
UPDATE night SET report = json_set(report, '$.problem', 'an agent or a toolchain was missing') WHERE NOT complete;

-- How often its hook has found fault with the notice itself.
ALTER TABLE notice ADD COLUMN refusals INTEGER NOT NULL DEFAULT 0;

-- One variant's entry in the record of a line of nights. results/judge/standing.h explains it.
CREATE TABLE standing (
    line TEXT NOT NULL,
    result INTEGER NOT NULL REFERENCES result,
    variant_key TEXT NOT NULL,          -- so that two nights that end at once leave one entry
    held JSON TEXT NOT NULL,
    open JSON TEXT NOT NULL,
    PRIMARY KEY (line, result),
    UNIQUE (line, variant_key)
);

-- A night comes in several requests. Its entries wait here, and all take effect with the last.
CREATE TABLE standing_draft (
    run INTEGER NOT NULL REFERENCES run,
    result INTEGER NOT NULL,            -- 0 where an entry only ends
    replaces INTEGER NOT NULL,          -- 0 where one begins
    held JSON TEXT NOT NULL,
    open JSON TEXT NOT NULL,
    PRIMARY KEY (run, result, replaces)
) WITHOUT ROWID;

-- Format 2 kept the record with the last night of each line.
CREATE TEMP TABLE last_regression AS
SELECT change.run, json_extract(record, '$.variant') AS variant, json_extract(record, '$.arch') AS arch,
       json_extract(record, '$.toolchain') AS toolchain, json_extract(record, '$.metric') AS metric, record,
       result.id AS shown_by
FROM change JOIN result ON result.run = json_extract(record, '$.new_result.run')
                       AND position = json_extract(record, '$.new_result.position')
WHERE verdict = 'regression' AND change.run IN (SELECT run FROM standard);
CREATE INDEX temp.last_regression_by_variant ON last_regression (run, variant);

INSERT OR REPLACE INTO standing
SELECT line, id, json_array(suite, "case", variant, arch, toolchain),
       (SELECT json_group_object(metric, standard.result) FROM standard
        WHERE standard.run = own.run AND standard.position = own.position),
       (SELECT json_group_object(metric, json_object('change', json(record), 'result', shown_by))
        FROM last_regression AS open JOIN standard USING (run, metric)
        WHERE open.run = own.run AND open.variant = own.variant AND open.arch = own.arch
              AND open.toolchain IS own.toolchain AND standard.position = own.position)
FROM (SELECT line, max(run) AS run FROM night WHERE line = name GROUP BY line) JOIN result AS own USING (run);

-- That night may have been a narrow one. A case that it lacks, and one of the 30 before it had, gets back its last good
-- values. Its regressions are not opened again, since the case may be gone for good; they show when it is next built.
CREATE TEMP TABLE left_out AS
WITH recent AS (SELECT line, run, row_number() OVER (PARTITION BY line ORDER BY run DESC) AS age FROM night WHERE line = name)
SELECT line, max(run) AS run, suite, "case", arch, backend FROM recent JOIN result USING (run)
WHERE age <= 31 GROUP BY line, suite, "case", arch, backend HAVING min(age) > 1;

CREATE TEMP TABLE lost_standard AS
SELECT change.run, json_extract(record, '$.new_result.position') AS position, json_extract(record, '$.metric') AS metric,
       result.id AS result
FROM change LEFT JOIN result ON result.run = json_extract(record, '$.old_result.run')
                            AND result.position = json_extract(record, '$.old_result.position')
WHERE verdict = 'regression' AND accepted IS NULL AND change.run IN (SELECT run FROM left_out);
CREATE INDEX temp.lost_standard_by_place ON lost_standard (run, position);

INSERT OR IGNORE INTO standing
SELECT line, id, json_array(suite, "case", variant, arch, toolchain),
       (SELECT json_group_object(metric, lost.result) FROM lost_standard AS lost
        WHERE lost.run = own.run AND lost.position = own.position), '{}'
FROM left_out JOIN result AS own USING (run, suite, "case", arch, backend);

DROP TABLE left_out;
DROP TABLE lost_standard;
DROP TABLE last_regression;
DROP TABLE standard;
