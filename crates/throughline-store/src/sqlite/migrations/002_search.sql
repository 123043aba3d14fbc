-- Format 2: the search index. It starts empty, and is filled in the background.

-- A block covers the tenant's entries above `after`, up to `last`.
CREATE TABLE search_blocks (
    tenant   INTEGER NOT NULL,
    after    INTEGER NOT NULL,
    last     INTEGER NOT NULL,
    earliest INTEGER NOT NULL,
    latest   INTEGER NOT NULL,
    PRIMARY KEY (tenant, after)
) STRICT, WITHOUT ROWID;

CREATE TABLE search_buckets (
    tenant   INTEGER NOT NULL,
    -- The block's `after`.
    block    INTEGER NOT NULL,
    bucket   INTEGER NOT NULL,
    postings BLOB NOT NULL,
    PRIMARY KEY (tenant, block, bucket)
) STRICT;
