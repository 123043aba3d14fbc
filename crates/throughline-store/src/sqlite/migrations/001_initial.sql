-- Times are milliseconds since 1970. Every key on the write path ascends with time.

CREATE TABLE host (
    only  INTEGER PRIMARY KEY CHECK (only = 1),
    -- Rises each time a process starts to serve this file.
    epoch INTEGER NOT NULL
) STRICT;
INSERT INTO host VALUES (1, 0);

CREATE TABLE tenants (
    key   INTEGER PRIMARY KEY,
    name  TEXT NOT NULL UNIQUE,
    -- Entries up to here have left the feed. Those of a run stay in the log as long as the run.
    floor INTEGER NOT NULL DEFAULT 0,
    -- The ids of the newest event that has left the feed, and of the newest that had no run.
    pruned_position    INTEGER,
    pruned_salt        INTEGER,
    published_position INTEGER,
    published_salt     INTEGER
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
    key       INTEGER PRIMARY KEY,
    tenant    INTEGER NOT NULL,
    name      TEXT NOT NULL,
    -- Whether an application has published under this name, which no workflow can then take.
    publishes INTEGER NOT NULL DEFAULT 0,
    -- How many of its events have left the feed, and the id of the newest.
    pruned_events   INTEGER NOT NULL DEFAULT 0,
    pruned_position INTEGER,
    pruned_salt     INTEGER,
    UNIQUE (tenant, name)
) STRICT;

CREATE TABLE entity_settings (
    entity  INTEGER PRIMARY KEY,
    public  INTEGER NOT NULL,
    profile TEXT,
    gates   TEXT
) STRICT;

CREATE TABLE secrets (
    tenant     INTEGER NOT NULL,
    name       TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    sealed     BLOB NOT NULL,
    PRIMARY KEY (tenant, name)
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
    ended_at      INTEGER,
    -- Stands for the webhook delivery that started the run.
    delivery      BLOB
) STRICT;
CREATE INDEX runs_by_tenant ON runs (tenant);
CREATE INDEX runs_by_workflow ON runs (workflow);
CREATE INDEX runs_by_end ON runs (ended_at) WHERE ended_at IS NOT NULL;
-- A run that completes in its first commit enters none of these.
CREATE INDEX runs_by_status ON runs (tenant, status) WHERE status <> 'completed';
CREATE INDEX runs_by_timer ON runs (wake_at) WHERE wake_at IS NOT NULL;
CREATE UNIQUE INDEX runs_by_delivery ON runs (tenant, delivery) WHERE delivery IS NOT NULL;
CREATE INDEX runs_calling ON runs (epoch) WHERE calling;
CREATE INDEX runs_by_scope ON runs (tenant, scope) WHERE scope IS NOT NULL AND ended_at IS NULL;

-- A row for each tag of each run, by the tag's digest.
CREATE TABLE run_tags (
    tenant INTEGER NOT NULL,
    tag    BLOB NOT NULL,
    run    INTEGER NOT NULL,
    PRIMARY KEY (tenant, tag, run)
) STRICT, WITHOUT ROWID;
CREATE INDEX run_tags_by_run ON run_tags (run);

CREATE TABLE triggers (
    key      INTEGER PRIMARY KEY,
    tenant   INTEGER NOT NULL,
    workflow INTEGER NOT NULL,
    name     TEXT NOT NULL,
    revision INTEGER NOT NULL,
    terms    BLOB NOT NULL,
    -- The entity whose events it reads, 0 for all that belong to no run, or null for a schedule.
    source   INTEGER,
    -- A position in the feed, or a schedule's next time.
    mark     INTEGER NOT NULL,
    due_at   INTEGER,
    UNIQUE (workflow, name)
) STRICT;
CREATE INDEX triggers_by_due ON triggers (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX triggers_idle ON triggers (tenant, source) WHERE due_at IS NULL;

-- The live runs of workflows that limit them, in the order in which they came.
CREATE TABLE queue (
    key      INTEGER PRIMARY KEY,
    run      INTEGER NOT NULL UNIQUE,
    workflow INTEGER NOT NULL,
    lane     BLOB NOT NULL,
    per_lane INTEGER NOT NULL,
    total    INTEGER,
    -- 0 while it waits for its lane, 1 while it waits for the total, and then 2.
    stage    INTEGER NOT NULL
) STRICT;
CREATE INDEX queue_by_lane ON queue (workflow, lane, stage);
CREATE INDEX queue_by_stage ON queue (workflow, stage);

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
    chat       INTEGER NOT NULL,
    -- Set if only one subscriber may see the entry.
    audience_tenant INTEGER,
    audience_name   TEXT,
    addressee       INTEGER,
    lines      TEXT NOT NULL
) STRICT;
-- An entry is in one of these two, so a tenant's whole feed is their merge.
CREATE INDEX log_of_runs ON log (tenant) WHERE run IS NOT NULL;
CREATE INDEX log_published ON log (tenant) WHERE run IS NULL;
CREATE INDEX log_of_chat ON log (source) WHERE chat;
CREATE INDEX log_by_source ON log (source);
CREATE INDEX log_by_run ON log (run) WHERE run IS NOT NULL;

-- The start of a fork's log, which is in no feed.
CREATE TABLE inheritances (
    run   INTEGER PRIMARY KEY,
    lines TEXT NOT NULL
) STRICT;

CREATE TABLE receipts (
    key        INTEGER PRIMARY KEY,
    tenant     INTEGER NOT NULL,
    slot       BLOB NOT NULL,
    request    BLOB NOT NULL,
    created_at INTEGER NOT NULL,
    reply      BLOB NOT NULL,
    UNIQUE (tenant, slot)
) STRICT;

CREATE TABLE subscriptions (
    key      INTEGER PRIMARY KEY,
    salt     INTEGER NOT NULL,
    tenant   INTEGER NOT NULL,
    owner    TEXT NOT NULL,
    -- The tenant whose log it reads, and the entity there; null for every run of the tenant.
    feed     INTEGER NOT NULL,
    source   INTEGER,
    identity BLOB,
    revision INTEGER NOT NULL,
    ended_at INTEGER,
    terms    TEXT NOT NULL
) STRICT;
CREATE INDEX subscriptions_by_tenant ON subscriptions (tenant);
CREATE INDEX subscriptions_by_owner ON subscriptions (tenant, owner);
CREATE INDEX subscriptions_by_source ON subscriptions (feed, source) WHERE ended_at IS NULL;
CREATE UNIQUE INDEX subscriptions_by_identity ON subscriptions (tenant, identity)
    WHERE identity IS NOT NULL AND ended_at IS NULL;
CREATE INDEX subscriptions_by_end ON subscriptions (ended_at) WHERE ended_at IS NOT NULL;

-- Apart from the terms, because deliveries rewrite this all the time.
CREATE TABLE lanes (
    subscription INTEGER PRIMARY KEY,
    version      INTEGER NOT NULL,
    cursor       INTEGER NOT NULL,
    failures     INTEGER NOT NULL,
    resumes      INTEGER NOT NULL,
    -- Event ids, comma-separated.
    unanswered   TEXT NOT NULL
) STRICT;

CREATE TABLE deliveries (
    key          INTEGER PRIMARY KEY,
    subscription INTEGER NOT NULL,
    position     INTEGER NOT NULL,
    salt         INTEGER NOT NULL,
    redelivery   INTEGER NOT NULL,
    attempts     INTEGER NOT NULL,
    due          INTEGER NOT NULL
) STRICT;
CREATE INDEX deliveries_by_due ON deliveries (subscription, due);

CREATE TABLE attempts (
    key          INTEGER PRIMARY KEY,
    subscription INTEGER NOT NULL,
    position     INTEGER NOT NULL,
    salt         INTEGER NOT NULL,
    number       INTEGER NOT NULL,
    redelivery   INTEGER NOT NULL,
    time         INTEGER NOT NULL,
    millis       INTEGER NOT NULL,
    verdict      TEXT NOT NULL,
    status_code  INTEGER,
    error_class  TEXT,
    -- A dead letter outlasts its event, so it keeps these of it.
    event_type   TEXT,
    run          INTEGER
) STRICT;
CREATE INDEX attempts_by_subscription ON attempts (subscription);
CREATE INDEX attempts_by_event ON attempts (position);
CREATE INDEX attempts_unsuccessful ON attempts (subscription, verdict) WHERE verdict <> 'delivered';

CREATE TABLE gaps (
    subscription   INTEGER NOT NULL,
    reason         TEXT NOT NULL,
    cursor         INTEGER NOT NULL,
    first_position INTEGER NOT NULL,
    first_salt     INTEGER NOT NULL,
    last_position  INTEGER NOT NULL,
    last_salt      INTEGER NOT NULL,
    events         INTEGER NOT NULL,
    time           INTEGER NOT NULL,
    PRIMARY KEY (subscription, reason, cursor)
) STRICT;
