-- Format 2: what large runs need, roles, vars, erasure, shared limits and deadlock detection.

ALTER TABLE runs ADD log_bytes INTEGER NOT NULL DEFAULT 0;
-- All three are set while a call waits for a slot.
ALTER TABLE runs ADD deferred_queue INTEGER;
ALTER TABLE runs ADD deferred_since INTEGER;
ALTER TABLE runs ADD deferred_bytes INTEGER;
-- The ancestor in whose `descendants` this run was counted.
ALTER TABLE runs ADD root INTEGER;
ALTER TABLE runs ADD descendants INTEGER NOT NULL DEFAULT 0;
CREATE INDEX runs_deferred ON runs (tenant, deferred_queue, deferred_since)
    WHERE deferred_queue IS NOT NULL;

-- Both are set, and `lines` is empty, if the text is stored as an LZ4 block.
ALTER TABLE log ADD text_bytes INTEGER;
ALTER TABLE log ADD compressed BLOB;

CREATE TABLE run_summaries (
    run     INTEGER PRIMARY KEY,
    summary TEXT NOT NULL
) STRICT;

-- Runs that have been pruned, and whose logs are too large to delete in one transaction.
CREATE TABLE pruned_runs (
    run    INTEGER PRIMARY KEY,
    tenant INTEGER NOT NULL
) STRICT;

-- The start of a fork's log, which is in no feed.
CREATE TABLE inherited_parts (
    run           INTEGER NOT NULL,
    -- Both as of the part's end.
    position      INTEGER NOT NULL,
    next_sequence INTEGER NOT NULL,
    lines         TEXT NOT NULL,
    PRIMARY KEY (run, position)
) STRICT;

-- Every line but a private record takes a position, and every record has two tabs.
INSERT INTO inherited_parts
SELECT run, breaks - private, tabs / 2 - private, lines FROM (
    SELECT run, lines,
           octet_length(lines) - octet_length(replace(lines, char(10), '')) AS breaks,
           octet_length(lines) - octet_length(replace(lines, char(9), '')) AS tabs,
           octet_length(lines) - octet_length(replace(lines, char(10) || '~', '~')) AS private
    FROM inheritances WHERE octet_length(lines) > 0
);
DROP TABLE inheritances;

-- `octet_length` reads only a row's header.
UPDATE runs SET log_bytes =
    (SELECT ifnull(sum(octet_length(lines)), 0) FROM log WHERE run = runs.key)
    + (SELECT ifnull(sum(octet_length(lines)), 0) FROM inherited_parts WHERE run = runs.key);

-- A key that has a role has that role's scopes, whatever is in `scopes`.
ALTER TABLE api_keys ADD role TEXT;
UPDATE api_keys SET role = 'admin' WHERE sources = '' AND scopes =
    'manifest:read,runs:create,runs:read,runs:cancel,artifacts:read,approvals:respond,'
    || 'webhooks:manage,read:events,read:gates,write:gates,read:subscriptions,write:subscriptions,'
    || 'workflows:write,events:publish,secrets:write,admin';

ALTER TABLE entity_settings ADD public_chat INTEGER NOT NULL DEFAULT 0;

-- The inbound webhooks that started runs which were then erased.
CREATE TABLE erased_firings (
    tenant   INTEGER NOT NULL,
    delivery BLOB NOT NULL,
    run      INTEGER NOT NULL,
    salt     INTEGER NOT NULL,
    ended_at INTEGER NOT NULL,
    PRIMARY KEY (tenant, delivery)
) STRICT;
CREATE INDEX erased_firings_by_age ON erased_firings (ended_at);

-- Where the secret may be sent, with commas between.
ALTER TABLE secrets ADD hosts TEXT NOT NULL DEFAULT '';

CREATE TABLE vars (
    tenant     INTEGER NOT NULL,
    name       TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    value      TEXT NOT NULL,
    PRIMARY KEY (tenant, name)
) STRICT;

-- What each tree of runs has spent, and the runs that keep its account alive.
CREATE TABLE accounts (
    tenant  INTEGER NOT NULL,
    key     INTEGER NOT NULL,
    tokens  INTEGER NOT NULL,
    retries INTEGER NOT NULL,
    steps   INTEGER NOT NULL,
    PRIMARY KEY (tenant, key)
) STRICT, WITHOUT ROWID;
CREATE TABLE account_runs (
    run     INTEGER PRIMARY KEY,
    tenant  INTEGER NOT NULL,
    account INTEGER NOT NULL
) STRICT;
CREATE INDEX account_runs_by_account ON account_runs (tenant, account);

-- The keys, of 8 bytes each, of the ancestors that hold a concurrency slot and wait for this run.
ALTER TABLE queue ADD awaited_by BLOB;
CREATE INDEX queue_awaited ON queue (key) WHERE awaited_by IS NOT NULL AND stage < 2;
