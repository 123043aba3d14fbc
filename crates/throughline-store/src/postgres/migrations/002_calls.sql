-- Format 2: files, and the state that calls share.

CREATE TABLE files (
    tenant     bigint NOT NULL,
    key        bigint NOT NULL,
    salt       bigint NOT NULL,
    -- Null while a run names the file, and 0 once it is to be deleted.
    idle_since bigint,
    -- Set only while the file can be read.
    header     bytea,
    PRIMARY KEY (tenant, key)
);
CREATE INDEX files_idle ON files (idle_since, key) WHERE idle_since IS NOT NULL;

CREATE TABLE file_chunks (
    tenant bigint NOT NULL,
    file   bigint NOT NULL,
    number bigint NOT NULL,
    bytes  bytea NOT NULL,
    PRIMARY KEY (tenant, file, number)
);
-- Encrypted bytes do not compress.
ALTER TABLE file_chunks ALTER bytes SET STORAGE EXTERNAL;

CREATE TABLE run_files (
    tenant bigint NOT NULL,
    run    bigint NOT NULL,
    file   bigint NOT NULL,
    PRIMARY KEY (tenant, run, file)
);
CREATE INDEX run_files_by_file ON run_files (file, tenant);

CREATE TABLE shared_state (
    tenant     bigint NOT NULL,
    key        bytea NOT NULL,
    version    bigint NOT NULL,
    keep_until bigint NOT NULL,
    value      bytea NOT NULL,
    PRIMARY KEY (tenant, key)
);
CREATE INDEX shared_state_by_age ON shared_state (keep_until);
