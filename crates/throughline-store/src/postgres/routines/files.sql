-- Writes, keeps and deletes files.

CREATE FUNCTION write_file_chunk(t bigint, at bigint, c jsonb, texts bytea[], base integer)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    f files := jsonb_populate_record(NULL::files, c->'file');
    n bigint := c->'number';
BEGIN
    IF f.header IS NOT NULL THEN
        -- The lock keeps a sweep from deleting chunks that have been counted.
        PERFORM FROM files WHERE tenant = t AND key = f.key FOR UPDATE;
        IF (SELECT count(*) FROM file_chunks WHERE tenant = t AND file = f.key AND number < n) <> n THEN
            RETURN 'stale';
        END IF;
    END IF;
    INSERT INTO files AS stored VALUES (t, f.key, f.salt, greatest(at, 1), f.header)
    ON CONFLICT (tenant, key) DO UPDATE SET idle_since = excluded.idle_since, header = f.header
    WHERE stored.salt = f.salt AND stored.idle_since > 0 AND stored.header IS NULL;
    IF NOT FOUND THEN
        RETURN 'stale';
    END IF;
    INSERT INTO file_chunks VALUES (t, f.key, n, texts[base + (c->'text')::integer]) ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

CREATE FUNCTION attach_files(t bigint, run_key bigint, ids jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    f files;
BEGIN
    FOR f IN SELECT * FROM jsonb_populate_recordset(NULL::files, ids) LOOP
        UPDATE files SET idle_since = NULL WHERE tenant = t AND key = f.key AND salt = f.salt AND header IS NOT NULL;
        IF FOUND THEN
            INSERT INTO run_files VALUES (t, run_key, f.key) ON CONFLICT DO NOTHING;
        END IF;
    END LOOP;
END $$;

-- Lets go of a deleted run's files. Those that no other run names lose their headers, without which
-- their chunks cannot be decrypted. The tenant's head must be locked.
CREATE FUNCTION detach_files(t bigint, run_key bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    file_key bigint;
BEGIN
    FOR file_key IN DELETE FROM run_files WHERE tenant = t AND run = run_key RETURNING file LOOP
        UPDATE files SET idle_since = 0, header = NULL WHERE tenant = t AND key = file_key
            AND NOT EXISTS (SELECT FROM run_files WHERE file = file_key AND tenant = t);
    END LOOP;
END $$;

CREATE FUNCTION prune_files(
    cutoff bigint, chunks_left bigint, schema_id bigint[], OUT pruned bigint, OUT more boolean
) LANGUAGE plpgsql
SET search_path = throughline SET lock_timeout = '4s' SET enable_seqscan = off SET jit = off
AS $$
DECLARE
    f record;
    deleted bigint;
BEGIN
    PERFORM require_schema(schema_id);
    pruned := 0;
    FOR f IN
        SELECT tenant, key FROM files WHERE idle_since < greatest(cutoff, 1)
        ORDER BY idle_since, key LIMIT chunks_left FOR UPDATE SKIP LOCKED
    LOOP
        DELETE FROM file_chunks WHERE tenant = f.tenant AND file = f.key AND number = ANY (ARRAY(
            SELECT number FROM file_chunks WHERE tenant = f.tenant AND file = f.key ORDER BY number LIMIT chunks_left));
        GET DIAGNOSTICS deleted = ROW_COUNT;
        chunks_left := chunks_left - greatest(deleted, 1);
        IF chunks_left = 0 AND EXISTS (SELECT FROM file_chunks WHERE tenant = f.tenant AND file = f.key) THEN
            UPDATE files SET idle_since = 0, header = NULL WHERE tenant = f.tenant AND key = f.key;
        ELSE
            DELETE FROM files WHERE tenant = f.tenant AND key = f.key;
            pruned := pruned + 1;
        END IF;
        EXIT WHEN chunks_left = 0;
    END LOOP;
    more := chunks_left = 0;
END $$;
