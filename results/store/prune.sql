-- What results/store/prune.c may remove, given the table old_run. These are views, read under the lock of the write that
-- removes, so code that a run has begun to use meanwhile stays.

-- Results that a later comparison may need: the newest of each variant, and what the next night is judged against.
CREATE TEMP TABLE spared (id INTEGER PRIMARY KEY);
WITH last_night AS (SELECT max(night.run) AS run, json_extract(report, '$.base') AS base
                    FROM night JOIN run ON run.id = night.run WHERE NOT aside GROUP BY line)
INSERT INTO spared
SELECT newest FROM track WHERE NOT is_search
UNION SELECT id FROM result WHERE run IN (SELECT run FROM last_night UNION SELECT base FROM last_night)
UNION SELECT result FROM standing_result
UNION SELECT max(result) FROM acceptance GROUP BY change;

CREATE TEMP VIEW old_samples AS
SELECT id, run FROM result WHERE run IN old_run AND id NOT IN spared AND samples_us IS NOT NULL;

-- Runs that keep their sources.
CREATE TEMP VIEW sourced_run AS
SELECT id FROM run WHERE id NOT IN old_run UNION SELECT run FROM result WHERE id IN spared;

CREATE TEMP VIEW whole_result AS
SELECT ptx_hash, cubin_hash FROM result WHERE run IN (SELECT id FROM run WHERE id NOT IN old_run)
UNION ALL SELECT ptx_hash, cubin_hash FROM result WHERE id IN spared;

CREATE TEMP VIEW old_artefact AS
SELECT hash FROM artefact
EXCEPT SELECT hash FROM source WHERE run IN sourced_run
EXCEPT SELECT ptx_hash FROM whole_result
EXCEPT SELECT cubin_hash FROM whole_result;
