-- Format 2: how a published event finds the runs that wait for it.

CREATE TABLE event_indexes (
    id       BLOB PRIMARY KEY,
    tenant   INTEGER NOT NULL,
    -- An entity's name. The entity may not exist yet.
    source   TEXT NOT NULL,
    selector TEXT NOT NULL,
    -- It has read the source's events above `start`, up to `mark`, except those above `gap_mark`
    -- up to `gap_end`.
    start    INTEGER NOT NULL,
    mark     INTEGER NOT NULL,
    is_due   INTEGER NOT NULL,
    -- Once the feed is pruned up to here, the index goes unless it has a watch.
    kept_to  INTEGER NOT NULL,
    gap_mark INTEGER NOT NULL,
    gap_end  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX event_indexes_due ON event_indexes (id) WHERE is_due;
CREATE INDEX event_indexes_idle ON event_indexes (source, tenant) WHERE NOT is_due;
CREATE INDEX event_indexes_by_age ON event_indexes (tenant, kept_to);

CREATE TABLE indexed_events (
    event_index BLOB NOT NULL,
    digest      BLOB NOT NULL,
    position    INTEGER NOT NULL,
    salt        INTEGER NOT NULL,
    bytes       INTEGER NOT NULL,
    tenant      INTEGER NOT NULL,
    PRIMARY KEY (event_index, digest, position)
) STRICT, WITHOUT ROWID;
CREATE INDEX indexed_events_by_age ON indexed_events (tenant, position);

CREATE TABLE watches (
    run         INTEGER NOT NULL,
    digest      BLOB NOT NULL,
    tenant      INTEGER NOT NULL,
    event_index BLOB NOT NULL,
    -- The run is done with the events up to here.
    mark        INTEGER NOT NULL,
    missed      INTEGER,
    is_due      INTEGER NOT NULL,
    PRIMARY KEY (run, digest)
) STRICT, WITHOUT ROWID;
CREATE INDEX watches_due ON watches (run) WHERE is_due;
CREATE INDEX watches_idle ON watches (event_index, digest, mark) WHERE NOT is_due;
