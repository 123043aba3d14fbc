-- Times are milliseconds since 1970. Every key on the write path ascends with time.

CREATE TABLE host (
    only  INTEGER PRIMARY KEY CHECK (only = 1),
    -- Rises each time a process starts to serve this file.
    epoch INTEGER NOT NULL
) STRICT;
INSERT INTO host VALUES (1, 0);

CREATE TABLE tenants (
    key  INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
) STRICT;

CREATE TABLE api_keys (
    key              INTEGER PRIMARY KEY,
    tenant           INTEGER NOT NULL,
    id               TEXT NOT NULL UNIQUE,
    hash             BLOB NOT NULL UNIQUE,
    name             TEXT NOT NULL,
    -- Both are comma-separated.
    scopes           TEXT NOT NULL,
    sources          TEXT NOT NULL,
    from_environment INTEGER NOT NULL,
    created_at       INTEGER NOT NULL,
    expires_at       INTEGER,
    revoked_at       INTEGER
) STRICT;
CREATE INDEX api_keys_by_name ON api_keys (tenant, name);

CREATE TABLE entities (
    key    INTEGER PRIMARY KEY,
    tenant INTEGER NOT NULL,
    name   TEXT NOT NULL,
    UNIQUE (tenant, name)
) STRICT;

CREATE TABLE workflows (
    entity     INTEGER PRIMARY KEY,
    current    INTEGER,
    latest     INTEGER NOT NULL,
    updated_at INTEGER NOT NULL
) STRICT;

CREATE TABLE revisions (
    workflow   INTEGER NOT NULL,
    number     INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    definition TEXT NOT NULL,
    source     TEXT NOT NULL,
    PRIMARY KEY (workflow, number)
) STRICT;

CREATE TABLE runs (
    key           INTEGER PRIMARY KEY,
    salt          INTEGER NOT NULL,
    tenant        INTEGER NOT NULL,
    workflow      INTEGER NOT NULL,
    revision      INTEGER NOT NULL,
    scope         BLOB,
    version       INTEGER NOT NULL,
    status        TEXT NOT NULL,
    next_sequence INTEGER NOT NULL,
    wake_at       INTEGER,
    calling       INTEGER NOT NULL,
    -- The epoch of the process that last changed the run.
    epoch         INTEGER NOT NULL,
    ended_at      INTEGER
) STRICT;
CREATE INDEX runs_by_tenant ON runs (tenant);
CREATE INDEX runs_by_workflow ON runs (workflow);
-- A run that completes in its first commit enters none of these.
CREATE INDEX runs_by_status ON runs (tenant, status) WHERE status <> 'completed';
CREATE INDEX runs_by_timer ON runs (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX runs_calling ON runs (epoch) WHERE calling;
CREATE INDEX runs_by_scope ON runs (tenant, scope) WHERE scope IS NOT NULL AND ended_at IS NULL;

-- One writer orders all tenants, so a position is unique in the file and serves as the row id.
CREATE TABLE log (
    position   INTEGER PRIMARY KEY,
    salt       INTEGER NOT NULL,
    time       INTEGER NOT NULL,
    tenant     INTEGER NOT NULL,
    source     INTEGER NOT NULL,
    source_seq INTEGER NOT NULL,
    run        INTEGER,
    sequence   INTEGER,
    events     INTEGER NOT NULL,
    lines      TEXT NOT NULL
) STRICT;
CREATE INDEX log_by_tenant ON log (tenant);
CREATE INDEX log_by_source ON log (source);
CREATE INDEX log_by_run ON log (run) WHERE run IS NOT NULL;

CREATE TABLE receipts (
    key        INTEGER PRIMARY KEY,
    tenant     INTEGER NOT NULL,
    slot       BLOB NOT NULL,
    request    BLOB NOT NULL,
    created_at INTEGER NOT NULL,
    reply      BLOB NOT NULL,
    UNIQUE (tenant, slot)
) STRICT;
