-- Format 2: what large runs need, roles, vars, erasure, shared limits and deadlock detection.

-- A digest of the installed routines, and the release that installed them.
ALTER TABLE host ADD routines bigint, ADD release text;

ALTER TABLE runs
    ADD log_bytes      bigint NOT NULL DEFAULT 0,
    -- All three are set while a call waits for a slot.
    ADD deferred_queue bigint,
    ADD deferred_since bigint,
    ADD deferred_bytes bigint,
    -- The ancestor in whose `descendants` this run was counted.
    ADD root           bigint,
    ADD descendants    bigint NOT NULL DEFAULT 0;

CREATE TABLE run_summaries (
    tenant  bigint NOT NULL,
    run     bigint NOT NULL,
    summary bytea NOT NULL,
    PRIMARY KEY (tenant, run)
);

-- Runs that have been pruned, and whose logs are too large to delete in one transaction.
CREATE TABLE pruned_runs (
    tenant bigint NOT NULL,
    run    bigint NOT NULL,
    PRIMARY KEY (tenant, run)
);

-- The start of a fork's log, which is in no feed.
CREATE TABLE inherited_parts (
    tenant        bigint NOT NULL,
    run           bigint NOT NULL,
    -- Both as of the part's end.
    position      bigint NOT NULL,
    next_sequence bigint NOT NULL,
    lines         bytea NOT NULL,
    PRIMARY KEY (tenant, run, position)
);

-- Texts are compressed while their tenant's head is locked, and the default way is far slower.
DO $$
BEGIN
    ALTER TABLE log ALTER lines SET COMPRESSION lz4;
    ALTER TABLE inherited_parts ALTER lines SET COMPRESSION lz4;
    ALTER TABLE run_summaries ALTER summary SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL;
END $$;

-- Every line but a private record takes a position, and every record has two tabs.
INSERT INTO inherited_parts
SELECT tenant, run, breaks - private, tabs / 2 - private, lines
FROM inheritances, encode(lines, 'escape') AS escaped, LATERAL (
    SELECT octet_length(escaped) - octet_length(replace(escaped, chr(10), '')) AS breaks,
           octet_length(escaped) - octet_length(replace(escaped, chr(9), '')) AS tabs,
           octet_length(escaped) - octet_length(replace(escaped, chr(10) || '~', '~')) AS private
) counts WHERE octet_length(lines) > 0;
DROP TABLE inheritances;

DROP INDEX runs_calling;

-- `octet_length` does not fetch a text that is stored apart from its row.
UPDATE runs r SET log_bytes = sizes.bytes FROM (
    SELECT tenant, run, sum(bytes) AS bytes FROM (
        SELECT tenant, run, octet_length(lines) AS bytes FROM log WHERE run IS NOT NULL
        UNION ALL SELECT tenant, run, octet_length(lines) FROM inherited_parts
    ) texts GROUP BY tenant, run
) sizes WHERE (r.tenant, r.key) = (sizes.tenant, sizes.run);

CREATE INDEX runs_calling ON runs (node, key) WHERE calling;
CREATE INDEX runs_calling_elsewhere ON runs (key) WHERE calling AND call_nodes IS NOT NULL;
CREATE INDEX runs_deferred ON runs (node, tenant, deferred_queue, deferred_since, key)
    WHERE deferred_queue IS NOT NULL;

-- A key that has a role has that role's scopes, whatever is in `scopes`.
ALTER TABLE api_keys ADD role text;
UPDATE api_keys SET role = 'admin' WHERE sources = '' AND scopes =
    'manifest:read,runs:create,runs:read,runs:cancel,artifacts:read,approvals:respond,'
    || 'webhooks:manage,read:events,read:gates,write:gates,read:subscriptions,write:subscriptions,'
    || 'workflows:write,events:publish,secrets:write,admin';

ALTER TABLE entity_settings ADD public_chat boolean NOT NULL DEFAULT false;

-- The inbound webhooks that started runs which were then erased.
CREATE TABLE erased_firings (
    tenant   bigint NOT NULL,
    delivery bytea NOT NULL,
    run      bigint NOT NULL,
    salt     bigint NOT NULL,
    ended_at bigint NOT NULL,
    PRIMARY KEY (tenant, delivery)
);
CREATE INDEX erased_firings_by_age ON erased_firings (ended_at);

-- Where the secret may be sent, with commas between.
ALTER TABLE secrets ADD hosts text NOT NULL DEFAULT '';

CREATE TABLE vars (
    tenant     bigint NOT NULL,
    name       text COLLATE "C" NOT NULL,
    updated_at bigint NOT NULL,
    value      bytea NOT NULL,
    PRIMARY KEY (tenant, name)
);

-- What each tree of runs has spent, and the runs that keep its account alive.
CREATE TABLE accounts (
    tenant  bigint NOT NULL,
    key     bigint NOT NULL,
    tokens  bigint NOT NULL,
    retries bigint NOT NULL,
    steps   bigint NOT NULL,
    PRIMARY KEY (tenant, key)
);
CREATE TABLE account_runs (
    tenant  bigint NOT NULL,
    run     bigint NOT NULL,
    account bigint NOT NULL,
    PRIMARY KEY (tenant, run)
);
CREATE INDEX account_runs_by_account ON account_runs (tenant, account);

-- The keys, of 8 bytes each, of the ancestors that hold a concurrency slot and wait for this run.
ALTER TABLE queue ADD awaited_by bytea;
CREATE INDEX queue_awaited ON queue (tenant, key) WHERE awaited_by IS NOT NULL AND stage < 2;
