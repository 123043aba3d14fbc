
-- How often, and why, a trigger started no run.
CREATE TABLE trigger_counts (
    tenant   INTEGER NOT NULL,
    workflow INTEGER NOT NULL,
    name     TEXT NOT NULL,
    reason   TEXT NOT NULL,
    count    INTEGER NOT NULL,
    last_at  INTEGER NOT NULL,
    message  TEXT NOT NULL,
    write_id INTEGER NOT NULL,
    PRIMARY KEY (tenant, workflow, name, reason)
) STRICT, WITHOUT ROWID;
