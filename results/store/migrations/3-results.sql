-- Format 3, the part about runs and results. A new row of common/data/result.h gets its column here.

-- A run of code that may never be merged, such as a pull request's. It enters no trend, and prune spares nothing for it.
ALTER TABLE run ADD COLUMN aside BOOLEAN NOT NULL DEFAULT 0;
UPDATE run SET aside = 1 WHERE id IN (SELECT run FROM night WHERE line <> name) AND command LIKE '% --merge-base%';

-- Whether tracked files differed from the run's commit.
ALTER TABLE run ADD COLUMN dirty BOOLEAN NOT NULL DEFAULT 0;

-- The first line of that commit's message, and its page on the web.
ALTER TABLE run ADD COLUMN subject TEXT;
ALTER TABLE run ADD COLUMN commit_url TEXT;

ALTER TABLE result ADD COLUMN sm_clock_mhz INTEGER;
ALTER TABLE result ADD COLUMN memory_clock_mhz INTEGER;
ALTER TABLE result ADD COLUMN power_limit_w REAL;
ALTER TABLE result ADD COLUMN throttled BOOLEAN;
ALTER TABLE result ADD COLUMN ptxas_notes JSON TEXT;
ALTER TABLE result ADD COLUMN cluster JSON TEXT;
ALTER TABLE result ADD COLUMN dynamic_shared_bytes INTEGER;
ALTER TABLE result ADD COLUMN rates JSON TEXT;
