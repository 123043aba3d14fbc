-- Reading the log, leases, and forgetting.

-- The first row has only the id of the newest pruned event, and whether the page is cut short is
-- told by a last row that has nothing. Being stable, the function sees one moment throughout.
CREATE FUNCTION read_log(
    t bigint, whole boolean, published boolean, source_keys bigint[], run_keys bigint[],
    after bigint, most bigint, most_bytes bigint
) RETURNS SETOF log LANGUAGE plpgsql STABLE
SET search_path = throughline SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    h heads;
    entry log;
    nothing log;
    wanted bigint[] := '{}';
    stream bigint;
    next_position bigint;
    taken bigint := 0;
    bytes bigint := 0;
BEGIN
    SELECT * INTO h FROM heads WHERE tenant = t;
    SELECT p, s INTO entry.position, entry.salt FROM (
        SELECT h.pruned_position, h.pruned_salt WHERE whole
        UNION ALL SELECT h.published_position, h.published_salt WHERE published
        UNION ALL SELECT pruned_position, pruned_salt FROM entities WHERE tenant = t AND key = ANY (source_keys)
    ) marks (p, s) WHERE p IS NOT NULL ORDER BY p DESC LIMIT 1;
    RETURN NEXT entry;

    h.floor := greatest(h.floor, after);
    IF whole THEN
        wanted := ARRAY(SELECT position FROM log WHERE tenant = t AND position > h.floor ORDER BY position LIMIT most + 1);
    ELSIF published THEN
        wanted := ARRAY(SELECT position FROM log WHERE tenant = t AND run IS NULL AND position > h.floor
                        ORDER BY position LIMIT most + 1);
    END IF;
    -- A range over the pair, unlike an equality, can only be served by the index that has both.
    FOREACH stream IN ARRAY source_keys LOOP
        wanted := wanted || ARRAY(SELECT position FROM log
                                  WHERE tenant = t AND (source, position) > (stream, h.floor) AND source <= stream
                                  ORDER BY source, position LIMIT most + 1);
    END LOOP;
    FOREACH stream IN ARRAY run_keys LOOP
        wanted := wanted || ARRAY(SELECT position FROM log
                                  WHERE tenant = t AND (run, position) > (stream, after) AND run <= stream
                                  ORDER BY run, position LIMIT most + 1);
    END LOOP;

    FOR next_position IN SELECT DISTINCT p FROM unnest(wanted) p ORDER BY p LOOP
        IF taken >= most OR bytes >= most_bytes THEN
            RETURN NEXT nothing;
            RETURN;
        END IF;
        SELECT * INTO entry FROM log WHERE tenant = t AND position = next_position;
        taken := taken + 1;
        bytes := bytes + octet_length(entry.lines);
        RETURN NEXT entry;
    END LOOP;
END $$;

CREATE FUNCTION ensure_tenant(tenant_name text) RETURNS bigint
LANGUAGE plpgsql SET search_path = throughline AS $$
DECLARE
    tenant_key bigint;
BEGIN
    LOOP
        SELECT key INTO tenant_key FROM tenants WHERE name = tenant_name;
        EXIT WHEN FOUND;
        WITH added AS (INSERT INTO tenants (name) VALUES (tenant_name) ON CONFLICT DO NOTHING RETURNING key)
        INSERT INTO heads (tenant) SELECT key FROM added;
    END LOOP;
    RETURN tenant_key;
END $$;

-- Renews the node's lease and hands it its nudges. One of the kind `lapsed` says that the lease had
-- run out, so that others may have taken its work.
--
-- Heartbeats are numbered as batches are, under the negative of the node's id. One that arrives after
-- a later one does nothing, since nobody would hear of the nudges that it took.
CREATE FUNCTION heartbeat(me bigint, beat_number bigint, lease_millis bigint) RETURNS SETOF nudges
LANGUAGE plpgsql SET search_path = throughline SET lock_timeout = '1s' AS $$
DECLARE
    lease interval := lease_millis * interval '1 millisecond';
    -- A lease that ends before this has missed several heartbeats.
    overdue timestamptz := now() + lease / 2;
    expired_at timestamptz := (SELECT expires_at FROM nodes WHERE id = me);
BEGIN
    IF NOT advance_writer(-me, beat_number) THEN
        RAISE 'this heartbeat was called off';
    END IF;
    INSERT INTO nodes VALUES (me, now() + lease) ON CONFLICT (id) DO UPDATE SET expires_at = now() + lease;
    -- If all the nodes fell silent together, it was the database that was away, and the others get a
    -- moment to come back before their work is taken.
    IF expired_at <= overdue AND NOT EXISTS (SELECT FROM nodes WHERE id <> me AND expires_at > overdue) THEN
        UPDATE nodes SET expires_at = overdue WHERE id IN (
            SELECT id FROM nodes WHERE expires_at > expired_at - lease / 2 AND expires_at < overdue
            FOR UPDATE SKIP LOCKED
        );
    END IF;
    IF expired_at IS NULL OR expired_at <= now() THEN
        RETURN QUERY SELECT me, 'lapsed', 0::bigint, 0::bigint, 0::bigint;
        DELETE FROM nodes WHERE id IN (
            SELECT id FROM nodes WHERE expires_at < now() - interval '1 day' FOR UPDATE SKIP LOCKED
        );
        DELETE FROM writers WHERE id IN (
            SELECT id FROM writers WHERE seen_at < now() - interval '1 day' FOR UPDATE SKIP LOCKED
        );
        DELETE FROM nudges WHERE node NOT IN (SELECT id FROM nodes);
    END IF;
    RETURN QUERY DELETE FROM nudges WHERE node = me RETURNING *;
END $$;

-- Calls off every batch and heartbeat first, so that none can commit after the others have looked.
CREATE FUNCTION leave(me bigint) RETURNS void LANGUAGE plpgsql SET search_path = throughline AS $$
DECLARE
    highest bigint := 9223372036854775807;
BEGIN
    PERFORM advance_writer(me, highest), advance_writer(-me, highest);
    DELETE FROM nodes WHERE id = me;
    PERFORM pg_notify('throughline', me || ' nudge');
END $$;

-- Locks heads as a batch does, so that a floor cannot move between the two deletes.
CREATE FUNCTION prune_runs(cutoff bigint, most bigint) RETURNS bigint
LANGUAGE plpgsql SET search_path = throughline SET lock_timeout = '4s' SET enable_seqscan = off SET jit = off AS $$
DECLARE
    ended runs[] := ARRAY(SELECT r FROM runs r WHERE ended_at < cutoff ORDER BY ended_at, key LIMIT most);
    r runs;
    pruned bigint := 0;
BEGIN
    PERFORM FROM heads WHERE tenant = ANY (ARRAY(SELECT tenant FROM unnest(ended))) ORDER BY tenant FOR UPDATE;
    FOREACH r IN ARRAY ended LOOP
        DELETE FROM runs WHERE tenant = r.tenant AND key = r.key;
        CONTINUE WHEN NOT FOUND;
        pruned := pruned + 1;
        DELETE FROM inheritances WHERE tenant = r.tenant AND run = r.key;
        DELETE FROM run_tags WHERE tenant = r.tenant AND run = r.key;
        DELETE FROM log WHERE tenant = r.tenant AND run = r.key
            AND position + 0 <= (SELECT floor FROM heads WHERE tenant = r.tenant);
    END LOOP;
    RETURN pruned;
END $$;

CREATE FUNCTION prune_subscriptions(cutoff bigint, most bigint) RETURNS bigint
LANGUAGE plpgsql SET search_path = throughline SET lock_timeout = '4s' AS $$
DECLARE
    s record;
    pruned bigint := 0;
BEGIN
    FOR s IN SELECT tenant, key FROM subscriptions WHERE ended_at < cutoff LIMIT most FOR UPDATE SKIP LOCKED LOOP
        DELETE FROM subscriptions WHERE tenant = s.tenant AND key = s.key;
        DELETE FROM lanes WHERE tenant = s.tenant AND subscription = s.key;
        DELETE FROM attempts WHERE tenant = s.tenant AND subscription = s.key;
        DELETE FROM gaps WHERE tenant = s.tenant AND subscription = s.key;
        pruned := pruned + 1;
    END LOOP;
    RETURN pruned;
END $$;
