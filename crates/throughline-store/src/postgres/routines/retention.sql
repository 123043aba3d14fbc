-- Deletes expired and erased data. Every node prunes, and each skips the rows that another has locked.

-- Deletes a batch of ended runs. It stops growing at `max_count` runs or at `max_weight`, which counts
-- bytes and `row_weight` for each row. A node of format 1 passes only two arguments.
CREATE FUNCTION prune_runs(
    cutoff bigint, max_count bigint, max_weight bigint = 0, row_weight bigint = 0, schema_id bigint[] = '{1}',
    OUT pruned bigint, OUT more boolean
) LANGUAGE plpgsql
SET search_path = throughline SET lock_timeout = '4s' SET enable_seqscan = off SET enable_bitmapscan = off
SET jit = off SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    r record;
    tenant_keys bigint[] := '{}';
    run_keys bigint[] := '{}';
    weights bigint[] := '{}';
    total bigint := 0;
BEGIN
    PERFORM require_schema(schema_id);
    pruned := 0;
    SELECT * INTO r FROM pruned_runs LIMIT 1 FOR UPDATE SKIP LOCKED;
    IF FOUND THEN
        PERFORM trim_log(r.tenant, r.run, max_weight, row_weight);
        more := true;
        RETURN;
    END IF;
    -- A run has at most one entry for each version.
    FOR r IN
        SELECT tenant, key, log_bytes + version * row_weight AS weight FROM runs
        WHERE ended_at < cutoff ORDER BY ended_at LIMIT max_count
    LOOP
        tenant_keys := array_append(tenant_keys, r.tenant);
        run_keys := array_append(run_keys, r.key);
        weights := array_append(weights, r.weight);
        total := total + r.weight;
        EXIT WHEN total >= max_weight;
    END LOOP;
    more := cardinality(run_keys) = max_count OR total >= max_weight;

    -- Locks the heads as a batch does, so that a floor cannot move between the deletes of a run and of
    -- its log.
    PERFORM FROM heads WHERE tenant = ANY (tenant_keys) ORDER BY tenant FOR UPDATE;
    FOR i IN 1 .. cardinality(run_keys) LOOP
        DELETE FROM runs WHERE tenant = tenant_keys[i] AND key = run_keys[i];
        CONTINUE WHEN NOT FOUND;
        pruned := pruned + 1;
        PERFORM delete_run_details(tenant_keys[i], run_keys[i]);
        IF weights[i] > max_weight THEN
            INSERT INTO pruned_runs VALUES (tenant_keys[i], run_keys[i]);
        ELSE
            PERFORM release_log(tenant_keys[i], run_keys[i]);
        END IF;
    END LOOP;
END $$;

-- Deletes what is kept beside a deleted run's row, apart from its log.
CREATE FUNCTION delete_run_details(t bigint, run_key bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM run_summaries WHERE tenant = t AND run = run_key;
    DELETE FROM run_tags WHERE tenant = t AND run = run_key;
    PERFORM leave_account(t, run_key);
    PERFORM detach_files(t, run_key);
END $$;

-- Deletes the part of a deleted run's log that is not in the feed.
CREATE FUNCTION release_log(t bigint, run_key bigint, through bigint = 9223372036854775807) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM inherited_parts WHERE tenant = t AND run = run_key AND position <= through;
    DELETE FROM log WHERE tenant = t AND run >= run_key
        AND (run, position) <= (run_key, (SELECT least(floor, through) FROM heads WHERE tenant = t));
END $$;

-- Deletes the start of a pruned run's log. It locks no head: a later move of the floor deletes the
-- entries that it passes.
CREATE FUNCTION trim_log(t bigint, run_key bigint, max_weight bigint, row_weight bigint) RETURNS void
LANGUAGE plpgsql SET enable_sort = off AS $$
DECLARE
    piece record;
    total bigint := 0;
BEGIN
    FOR piece IN
        (SELECT position, octet_length(lines) AS bytes FROM inherited_parts
         WHERE tenant = t AND run = run_key ORDER BY position)
        UNION ALL
        (SELECT position, octet_length(lines) FROM log WHERE tenant = t AND run >= run_key
             AND (run, position) <= (run_key, (SELECT floor FROM heads WHERE tenant = t))
         ORDER BY run, position)
    LOOP
        total := total + piece.bytes + row_weight;
        IF total >= max_weight THEN
            PERFORM release_log(t, run_key, piece.position);
            RETURN;
        END IF;
    END LOOP;
    DELETE FROM pruned_runs WHERE tenant = t AND run = run_key;
    PERFORM release_log(t, run_key);
END $$;

-- Describes the next batch of entries to prune, bounded as in `prune_runs`. `awaited` lists the batch's
-- sources that a subscription has not finished reading, with null for subscriptions to every run.
CREATE FUNCTION expired_entries(
    t bigint, cutoff bigint, max_count bigint, max_weight bigint, row_weight bigint,
    OUT expired bigint, OUT more boolean, OUT through bigint, OUT awaited bigint[]
) LANGUAGE plpgsql STABLE
SET search_path = throughline SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    entry record;
    sources bigint[] := '{}';
    total bigint := 0;
BEGIN
    expired := 0; more := false; through := 0;
    FOR entry IN
        SELECT position, time, source, octet_length(lines) AS bytes FROM log
        WHERE tenant = t AND position > (SELECT floor FROM heads WHERE tenant = t) ORDER BY position LIMIT max_count
    LOOP
        EXIT WHEN entry.time >= cutoff;
        sources := array_append(sources, entry.source);
        total := total + entry.bytes + row_weight;
        expired := expired + 1;
        through := entry.position;
        more := expired >= max_count OR total >= max_weight;
        EXIT WHEN more;
    END LOOP;
    awaited := ARRAY(
        SELECT DISTINCT source FROM (
            SELECT tenant, key, source FROM subscriptions WHERE feed = t AND source = ANY (sources) AND ended_at IS NULL
            UNION ALL
            SELECT tenant, key, source FROM subscriptions WHERE feed = t AND source IS NULL AND ended_at IS NULL
        ) s
        WHERE expired > 0 AND through > (SELECT cursor FROM lanes WHERE tenant = s.tenant AND subscription = s.key)
        ORDER BY source NULLS FIRST
    );
END $$;

CREATE FUNCTION prune_subscriptions(cutoff bigint, max_count bigint) RETURNS bigint
LANGUAGE plpgsql SET search_path = throughline SET lock_timeout = '4s' AS $$
DECLARE
    s record;
    pruned bigint := 0;
BEGIN
    FOR s IN SELECT tenant, key FROM subscriptions WHERE ended_at < cutoff LIMIT max_count FOR UPDATE SKIP LOCKED LOOP
        DELETE FROM subscriptions WHERE tenant = s.tenant AND key = s.key;
        DELETE FROM lanes WHERE tenant = s.tenant AND subscription = s.key;
        DELETE FROM attempts WHERE tenant = s.tenant AND subscription = s.key;
        DELETE FROM undelivered WHERE tenant = s.tenant
            AND list = ANY (ARRAY(SELECT list FROM gaps WHERE tenant = s.tenant AND subscription = s.key));
        DELETE FROM gaps WHERE tenant = s.tenant AND subscription = s.key;
        pruned := pruned + 1;
    END LOOP;
    RETURN pruned;
END $$;

CREATE FUNCTION prune_feed(t bigint, at bigint, c jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    through bigint := c->'through';
    h heads;
    newest record;
    awaited bigint[];
BEGIN
    SELECT * INTO h FROM heads WHERE tenant = t;
    IF EXISTS (SELECT FROM jsonb_populate_recordset(NULL::gaps, c->'gaps') WHERE first_position <= h.floor) THEN
        RETURN 'stale';
    END IF;
    IF NOT prune_watches(t, through, h) THEN
        RETURN 'stale';
    END IF;
    FOR newest IN
        SELECT * FROM (
            SELECT DISTINCT ON (source, run IS NULL) source, run, position, salt FROM log
            WHERE tenant = t AND position > h.floor AND position <= through AND events > 0
            ORDER BY source, run IS NULL, position DESC
        ) last ORDER BY position
    LOOP
        UPDATE entities SET pruned_position = newest.position, pruned_salt = newest.salt
        WHERE tenant = t AND key = newest.source;
        h.pruned_position := newest.position;
        h.pruned_salt := newest.salt;
        IF newest.run IS NULL THEN
            h.published_position := newest.position;
            h.published_salt := newest.salt;
        END IF;
    END LOOP;
    awaited := indexed_positions(t, through);
    DELETE FROM log l WHERE tenant = t AND position > h.floor AND position <= through AND position <> ALL (awaited)
        AND (run IS NULL OR (SELECT true FROM runs WHERE tenant = t AND key = l.run) IS NULL);
    PERFORM prune_search_blocks(t, through);
    UPDATE heads
    SET floor = greatest(floor, through), pruned_position = h.pruned_position, pruned_salt = h.pruned_salt,
        published_position = h.published_position, published_salt = h.published_salt
    WHERE tenant = t;
    PERFORM unlist_pruned(g, at, through) FROM gaps g WHERE list IS NOT NULL AND first_position <= through
        AND (SELECT feed FROM subscriptions WHERE tenant = g.tenant AND key = g.subscription) = t;
    PERFORM add_gaps(at, c->'gaps');
    RETURN NULL;
END $$;

CREATE FUNCTION erase_run(t bigint, c jsonb, texts bytea[], base integer) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    run_key bigint := c->'key';
    tombstone jsonb;
    erased runs;
BEGIN
    DELETE FROM runs WHERE tenant = t AND key = run_key AND salt = (c->'salt')::bigint
        AND version = (c->'version')::bigint AND ended_at IS NOT NULL RETURNING * INTO erased;
    IF NOT FOUND THEN
        RETURN 'stale';
    END IF;
    IF erased.delivery IS NOT NULL THEN
        INSERT INTO erased_firings VALUES (t, erased.delivery, run_key, erased.salt, erased.ended_at);
    END IF;
    PERFORM delete_run_details(t, run_key);
    PERFORM release_log(t, run_key);
    -- A run's events share its salt.
    UPDATE attempts SET response_body = NULL WHERE salt = erased.salt AND response_body IS NOT NULL;
    FOR tombstone IN SELECT value FROM jsonb_array_elements(c->'tombstones') LOOP
        UPDATE log SET lines = texts[base + (tombstone->'text')::integer]
        WHERE tenant = t AND position = (tombstone->'position')::bigint AND run = run_key;
    END LOOP;
    RETURN NULL;
END $$;
