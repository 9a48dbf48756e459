-- Nights, and the changes that they found.

DROP VIEW IF EXISTS nights;
CREATE VIEW nights AS
SELECT run, name, line,
       CASE WHEN NOT complete THEN 'incomplete' WHEN regressed THEN 'regressed' ELSE 'clean' END AS verdict
FROM night;

DROP VIEW IF EXISTS changes;
CREATE VIEW changes AS
SELECT run, id, json_extract(record, '$.suite') AS suite, json_extract(record, '$.case') AS case_name,
       json_extract(record, '$.variant') AS variant, json_extract(record, '$.arch') AS arch,
       json_extract(record, '$.toolchain') AS toolchain, json_extract(record, '$.metric') AS metric,
       json_extract(record, '$.old') AS old, json_extract(record, '$.new') AS new, verdict,
       json_extract(record, '$.rule') AS rule, json_extract(record, '$.stage') AS stage,
       json_extract(record, '$.since') AS since, accepted
FROM change JOIN night USING (run);

-- The results that a standing record rests on.
DROP VIEW IF EXISTS standing_result;
CREATE VIEW standing_result AS
SELECT result FROM standing
UNION ALL SELECT value FROM standing, json_each(held) WHERE value IS NOT NULL
UNION ALL SELECT json_extract(value, '$.result') FROM standing, json_each(open);
