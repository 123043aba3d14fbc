-- Format 2: files, and the state that calls share.

CREATE TABLE files (
    key        INTEGER PRIMARY KEY,
    salt       INTEGER NOT NULL,
    tenant     INTEGER NOT NULL,
    -- Null while a run names the file, and 0 once it is to be deleted.
    idle_since INTEGER,
    -- Set only while the file can be read.
    header     BLOB
) STRICT;
CREATE INDEX files_idle ON files (idle_since) WHERE idle_since IS NOT NULL;

CREATE TABLE file_chunks (
    file   INTEGER NOT NULL,
    number INTEGER NOT NULL,
    bytes  BLOB NOT NULL,
    PRIMARY KEY (file, number)
) STRICT;

CREATE TABLE run_files (
    run  INTEGER NOT NULL,
    file INTEGER NOT NULL,
    PRIMARY KEY (run, file)
) STRICT, WITHOUT ROWID;
CREATE INDEX run_files_by_file ON run_files (file);

CREATE TABLE shared_state (
    tenant     INTEGER NOT NULL,
    key        BLOB NOT NULL,
    version    INTEGER NOT NULL,
    keep_until INTEGER NOT NULL,
    value      BLOB NOT NULL,
    PRIMARY KEY (tenant, key)
) STRICT;
CREATE INDEX shared_state_by_age ON shared_state (keep_until);
