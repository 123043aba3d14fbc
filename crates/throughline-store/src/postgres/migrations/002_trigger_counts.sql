
-- How often, and why, a trigger started no run.
CREATE TABLE trigger_counts (
    tenant   bigint NOT NULL,
    workflow bigint NOT NULL,
    name     text COLLATE "C" NOT NULL,
    reason   text COLLATE "C" NOT NULL,
    count    bigint NOT NULL,
    last_at  bigint NOT NULL,
    message  bytea NOT NULL,
    write_id bigint NOT NULL,
    PRIMARY KEY (tenant, workflow, name, reason)
);
