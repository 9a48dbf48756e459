-- Runs and what they stored. results/store/schema.c makes the view `results` from the list of a result's fields.

DROP VIEW IF EXISTS runs;
CREATE VIEW runs AS
SELECT id AS run, label, state, "commit" AS commit_sha, branch, command, started_at, finished_at, total, done, failed,
       not_run, message, subject, commit_url
FROM run WHERE kind <> 'check';

DROP VIEW IF EXISTS artefacts;
CREATE VIEW artefacts AS SELECT hash, bytes FROM artefact;

DROP VIEW IF EXISTS sources;
CREATE VIEW sources AS SELECT run, suite, path, hash, bytes FROM source JOIN artefact USING (hash);

DROP VIEW IF EXISTS owed_task;
CREATE VIEW owed_task AS SELECT task.* FROM owed CROSS JOIN task USING (job, position);
