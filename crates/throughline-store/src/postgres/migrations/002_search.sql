-- Format 2: the search index. It starts empty, and is filled in the background.

-- A block covers the tenant's entries above `after`, up to `last`.
CREATE TABLE search_blocks (
    tenant   bigint NOT NULL,
    after    bigint NOT NULL,
    last     bigint NOT NULL,
    earliest bigint NOT NULL,
    latest   bigint NOT NULL,
    PRIMARY KEY (tenant, after)
);

CREATE TABLE search_buckets (
    tenant   bigint NOT NULL,
    -- The block's `after`.
    block    bigint NOT NULL,
    bucket   bigint NOT NULL,
    postings bytea NOT NULL,
    PRIMARY KEY (tenant, block, bucket)
);
-- Keeps a bucket in its row, where it takes no second lookup.
ALTER TABLE search_buckets ALTER postings SET STORAGE MAIN;
