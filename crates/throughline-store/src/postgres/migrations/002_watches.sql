-- Format 2: how a published event finds the runs that wait for it.
--
-- A table's indexes begin with different columns, so that a plan which was made while the table was
-- empty cannot pick the wrong one.

CREATE TABLE event_indexes (
    id       bytea PRIMARY KEY,
    tenant   bigint NOT NULL,
    -- An entity's name. The entity may not exist yet.
    source   text COLLATE "C" NOT NULL,
    selector bytea NOT NULL,
    -- It has read the source's events above `start`, up to `mark`, except those above `gap_mark`
    -- up to `gap_end`.
    start    bigint NOT NULL,
    mark     bigint NOT NULL,
    is_due   boolean NOT NULL,
    -- Once the feed is pruned up to here, the index goes unless it has a watch.
    kept_to  bigint NOT NULL,
    gap_mark bigint NOT NULL,
    gap_end  bigint NOT NULL
);
CREATE INDEX event_indexes_due ON event_indexes (id) WHERE is_due;
CREATE INDEX event_indexes_idle ON event_indexes (source, tenant) WHERE NOT is_due;
CREATE INDEX event_indexes_by_age ON event_indexes (kept_to);

CREATE TABLE indexed_events (
    event_index bytea NOT NULL,
    digest      bytea NOT NULL,
    position    bigint NOT NULL,
    salt        bigint NOT NULL,
    bytes       bigint NOT NULL,
    tenant      bigint NOT NULL,
    PRIMARY KEY (event_index, digest, position)
);
CREATE INDEX indexed_events_by_age ON indexed_events (tenant, position);

CREATE TABLE watches (
    run         bigint NOT NULL,
    digest      bytea NOT NULL,
    tenant      bigint NOT NULL,
    event_index bytea NOT NULL,
    -- The run is done with the events up to here.
    mark        bigint NOT NULL,
    missed      bigint,
    is_due      boolean NOT NULL,
    PRIMARY KEY (run, tenant, digest)
);
CREATE INDEX watches_due ON watches (run) WHERE is_due;
CREATE INDEX watches_idle ON watches (event_index, digest, mark) WHERE NOT is_due;
