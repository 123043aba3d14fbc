-- Nodes' leases, and the takeover of subscriptions. A row of `nudges` is a signal for one node.

-- Renews the node's lease and returns its signals. One of the kind `lapsed` says that the lease had run
-- out, so other nodes may have taken its work.
--
-- Heartbeats are fenced as batches are, under the negative of the node's id. One that arrives after a
-- later one does nothing, since the signals that it consumed would be lost.
CREATE FUNCTION heartbeat(this_node bigint, beat_number bigint, lease_millis bigint, schema_id bigint[] = '{1}')
RETURNS SETOF nudges LANGUAGE plpgsql SET search_path = throughline SET lock_timeout = '1s' AS $$
DECLARE
    lease interval := lease_millis * interval '1 millisecond';
    -- A lease that ends before this has missed several heartbeats.
    overdue timestamptz := now() + lease / 2;
    expired_at timestamptz;
BEGIN
    PERFORM require_schema(schema_id);
    expired_at := (SELECT expires_at FROM nodes WHERE id = this_node);
    IF NOT advance_writer(-this_node, beat_number) THEN
        RAISE 'this heartbeat was called off';
    END IF;
    INSERT INTO nodes VALUES (this_node, now() + lease) ON CONFLICT (id) DO UPDATE SET expires_at = now() + lease;
    -- If all the nodes fell silent together, it was the database that was away, and the others get a
    -- moment to come back before their work is taken.
    IF expired_at <= overdue AND NOT EXISTS (SELECT FROM nodes WHERE id <> this_node AND expires_at > overdue) THEN
        UPDATE nodes SET expires_at = overdue WHERE id IN (
            SELECT id FROM nodes WHERE expires_at > expired_at - lease / 2 AND expires_at < overdue
            FOR UPDATE SKIP LOCKED
        );
    END IF;
    IF expired_at IS NULL OR expired_at <= now() THEN
        RETURN QUERY SELECT this_node, 'lapsed', 0::bigint, 0::bigint, 0::bigint;
        DELETE FROM nodes WHERE id IN (
            SELECT id FROM nodes WHERE expires_at < now() - interval '1 day' FOR UPDATE SKIP LOCKED
        );
        DELETE FROM writers WHERE id IN (
            SELECT id FROM writers WHERE seen_at < now() - interval '1 day' FOR UPDATE SKIP LOCKED
        );
        DELETE FROM nudges WHERE node NOT IN (SELECT id FROM nodes);
    END IF;
    RETURN QUERY DELETE FROM nudges WHERE node = this_node RETURNING *;
END $$;

-- Ends the node's lease. It fences every batch and heartbeat first, so that none can commit after other
-- nodes have taken over.
CREATE FUNCTION leave(this_node bigint) RETURNS void LANGUAGE plpgsql SET search_path = throughline AS $$
DECLARE
    highest bigint := 9223372036854775807;
BEGIN
    PERFORM advance_writer(this_node, highest), advance_writer(-this_node, highest);
    DELETE FROM nodes WHERE id = this_node;
    PERFORM pg_notify('throughline', this_node || ' nudge');
END $$;

-- Takes over subscriptions that no live node owns. It leaves a signal for each, so their workers start
-- even if this call's reply is lost.
CREATE FUNCTION claim_lanes(schema_id bigint[], this_node bigint, max_count bigint) RETURNS SETOF nudges
LANGUAGE plpgsql SET search_path = throughline AS $$
BEGIN
    PERFORM require_schema(schema_id);
    RETURN QUERY
    WITH free AS (
        SELECT l.tenant, s.key, s.salt FROM lanes l
        JOIN subscriptions s ON (s.tenant, s.key) = (l.tenant, l.subscription)
        WHERE ended_at IS NULL AND node <> ALL (this_node || ARRAY(SELECT id FROM live_nodes))
        LIMIT max_count FOR UPDATE OF l SKIP LOCKED
    ), taken AS (
        UPDATE lanes l SET node = this_node, version = version + 1 FROM free
        WHERE (l.tenant, l.subscription) = (free.tenant, free.key)
    )
    INSERT INTO nudges SELECT this_node, 'subscription', * FROM free RETURNING *;
END $$;
