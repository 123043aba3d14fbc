-- One function for each kind of write. Each runs with its tenant's head locked, checks its
-- preconditions before it writes anything, and returns null or the name of a conflict.
-- `t` is the tenant, `at` the change's time, `me` the node, and `c` the change. A change names
-- its large texts by number: its first is `texts[base + 1]`.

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

CREATE FUNCTION entity_key(t bigint, entity_name text) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT key FROM entities WHERE tenant = t AND name = entity_name
$$;

CREATE FUNCTION ensure_entity(t bigint, entity_name text) RETURNS bigint
LANGUAGE plpgsql SET search_path = throughline AS $$
DECLARE
    entity_key bigint;
BEGIN
    LOOP
        SELECT key INTO entity_key FROM entities WHERE tenant = t AND name = entity_name;
        EXIT WHEN FOUND;
        INSERT INTO entities (tenant, name) VALUES (t, entity_name) ON CONFLICT DO NOTHING;
    END LOOP;
    RETURN entity_key;
END $$;

-- The conflict with a live run in the scope, if there is one.
CREATE FUNCTION rival_in_scope(t bigint, wanted bytea) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT format('scope %s %s', key, salt) FROM runs
            WHERE tenant = t AND scope = wanted AND ended_at IS NULL ORDER BY key LIMIT 1);
END $$;

CREATE FUNCTION write_run(t bigint, at bigint, me bigint, c jsonb, texts bytea[], base integer)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    r runs := jsonb_populate_record(NULL::runs, c->'run');
    rival runs;
    conflict text;
BEGIN
    IF c ? 'charge' THEN
        IF NOT has_room(t, c->'charge') THEN
            RETURN 'stale';
        END IF;
    END IF;
    IF r.version > 0 THEN
        UPDATE runs
        SET version = r.version + 1, status = r.status, next_sequence = r.next_sequence,
            wake_at = r.wake_at, calling = r.calling, ended_at = r.ended_at, node = me,
            call_numbers = r.call_numbers, call_nodes = r.call_nodes, log_bytes = log_bytes + r.log_bytes,
            deferred_queue = r.deferred_queue, deferred_since = r.deferred_since, deferred_bytes = r.deferred_bytes
        WHERE tenant = t AND key = r.key AND version = r.version;
    ELSE
        IF c ? 'exclusive' THEN
            conflict := rival_in_scope(t, r.scope);
            IF conflict IS NOT NULL THEN
                RETURN conflict;
            END IF;
        END IF;
        IF r.delivery IS NOT NULL THEN
            SELECT * INTO rival FROM runs WHERE tenant = t AND delivery = r.delivery;
            IF FOUND THEN
                RETURN format('delivered %s %s', rival.key, rival.salt);
            END IF;
            SELECT run, salt INTO rival.key, rival.salt FROM erased_firings WHERE tenant = t AND delivery = r.delivery;
            IF FOUND THEN
                RETURN format('delivered %s %s', rival.key, rival.salt);
            END IF;
        ELSIF c ? 'step' THEN
            IF NOT can_step(t, c->'step') THEN
                RETURN 'stale';
            END IF;
        END IF;
        r.tenant := t;
        r.version := 1;
        r.node := me;
        r.descendants := 0;
        IF c ? 'parent' THEN
            r.root := root_for(t, (c->'parent')::bigint);
        END IF;
        INSERT INTO runs VALUES (r.*) ON CONFLICT DO NOTHING;
    END IF;
    IF NOT FOUND THEN
        RETURN 'stale';
    END IF;
    IF c ? 'step' THEN
        PERFORM step_trigger(t, at, me, c->'step');
    END IF;
    IF c ? 'tags' THEN
        INSERT INTO run_tags SELECT DISTINCT t, r.key, value::bytea FROM jsonb_array_elements_text(c->'tags');
    END IF;
    IF c ? 'charge' THEN
        PERFORM charge_account(t, r.key, c->'charge');
    END IF;
    IF c ? 'summary' THEN
        INSERT INTO run_summaries VALUES (t, r.key, texts[base + (c->'summary')::integer])
        ON CONFLICT (tenant, run) DO UPDATE SET summary = excluded.summary;
    END IF;
    IF c ? 'tell' THEN
        INSERT INTO nudges
        SELECT value::bigint, 'run', t, r.key, r.salt FROM jsonb_array_elements(c->'tell');
    END IF;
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
    FOR tombstone IN SELECT value FROM jsonb_array_elements(c->'tombstones') LOOP
        UPDATE log SET lines = texts[base + (tombstone->'text')::integer]
        WHERE tenant = t AND position = (tombstone->'position')::bigint AND run = run_key;
    END LOOP;
    RETURN NULL;
END $$;

-- The entries themselves are added by `commit_batch`, like those of any other write.
CREATE FUNCTION admit_events(t bigint, c jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    e record;
    entity record;
    admitted text[] := '{}';
    unclaimed text[] := '{}';
    entity_name text;
BEGIN
    FOR e IN
        SELECT value->>'name' AS name, ordinality - 1 AS place,
               (value->'key'->>'slot')::bytea AS slot, (value->'key'->>'request')::bytea AS content,
               value ? 'repeats_another' AS is_reused
        FROM jsonb_array_elements(c->'entries') WITH ORDINALITY WHERE value ? 'application'
    LOOP
        IF e.name <> ALL (admitted) THEN
            SELECT n.publishes, w.entity IS NOT NULL AS is_workflow INTO entity
            FROM entities n LEFT JOIN workflows w ON (w.tenant, w.entity) = (n.tenant, n.key)
            WHERE n.tenant = t AND n.name = e.name;
            IF entity.is_workflow THEN
                RETURN 'workflow ' || e.name;
            ELSIF entity.publishes IS NOT TRUE THEN
                unclaimed := unclaimed || e.name;
            END IF;
            admitted := admitted || e.name;
        END IF;
        CONTINUE WHEN e.slot IS NULL;
        IF e.is_reused OR EXISTS (SELECT FROM receipts WHERE tenant = t AND slot = e.slot AND request <> e.content) THEN
            RETURN 'key ' || e.place;
        END IF;
    END LOOP;
    FOREACH entity_name IN ARRAY unclaimed LOOP
        PERFORM ensure_entity(t, entity_name);
        UPDATE entities SET publishes = true WHERE tenant = t AND name = entity_name;
    END LOOP;
    RETURN NULL;
END $$;

CREATE FUNCTION add_gaps(at bigint, list jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    n gaps;
BEGIN
    FOR n IN SELECT * FROM jsonb_populate_recordset(NULL::gaps, list) LOOP
        INSERT INTO gaps AS g
        SELECT tenant, key, n.reason, n.cursor, n.first_position, n.first_salt, n.last_position,
               n.last_salt, n.events, at
        FROM subscriptions WHERE key = n.subscription
        ON CONFLICT (tenant, subscription, reason, cursor) DO UPDATE SET
            first_position = least(g.first_position, n.first_position),
            first_salt = CASE WHEN n.first_position < g.first_position THEN n.first_salt ELSE g.first_salt END,
            last_position = greatest(g.last_position, n.last_position),
            last_salt = CASE WHEN n.last_position > g.last_position THEN n.last_salt ELSE g.last_salt END,
            events = g.events + n.events,
            time = at;
    END LOOP;
END $$;

CREATE FUNCTION prune_feed(t bigint, at bigint, c jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    through bigint := c->'through';
    h heads;
    newest record;
BEGIN
    SELECT * INTO h FROM heads WHERE tenant = t;
    IF EXISTS (SELECT FROM jsonb_populate_recordset(NULL::gaps, c->'gaps') WHERE first_position <= h.floor) THEN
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
    DELETE FROM log l WHERE tenant = t AND position > h.floor AND position <= through
        AND (run IS NULL OR (SELECT true FROM runs WHERE tenant = t AND key = l.run) IS NULL);
    UPDATE heads
    SET floor = greatest(floor, through), pruned_position = h.pruned_position, pruned_salt = h.pruned_salt,
        published_position = h.published_position, published_salt = h.published_salt
    WHERE tenant = t;
    PERFORM add_gaps(at, c->'gaps');
    RETURN NULL;
END $$;

-- Keeps the lane from moving until the commit. A node that took it meanwhile would read the old terms,
-- and the nudge would go to the holder before it.
CREATE FUNCTION nudge_lane(t bigint, me bigint, s subscriptions) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    holder bigint;
BEGIN
    SELECT node INTO holder FROM lanes WHERE tenant = t AND subscription = s.key FOR SHARE;
    IF holder <> me THEN
        INSERT INTO nudges VALUES (holder, 'subscription', t, s.key, s.salt);
    END IF;
END $$;

CREATE FUNCTION add_deliveries(s subscriptions, list jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO deliveries (tenant, subscription, position, salt, attempts, due, redelivery)
    SELECT s.tenant, s.key, position, salt, attempts, due, redelivery
    FROM jsonb_populate_recordset(NULL::deliveries, list);
END $$;

-- Only the node that holds a lane can write it. Its attempts are added by `commit_batch`.
CREATE FUNCTION write_lane(t bigint, at bigint, me bigint, c jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    l lanes := jsonb_populate_record(NULL::lanes, c->'lane');
    s subscriptions;
BEGIN
    SELECT * INTO s FROM subscriptions WHERE tenant = t AND key = l.subscription AND salt = (c->'salt')::bigint;
    UPDATE lanes
    SET version = version + 1, cursor = l.cursor, failures = l.failures, resumes = l.resumes, unanswered = l.unanswered
    WHERE tenant = t AND subscription = s.key AND version = l.version AND node = me;
    IF NOT FOUND THEN
        RETURN 'stale';
    END IF;
    IF c->'settled' <> '[]' THEN
        DELETE FROM deliveries WHERE tenant = t AND subscription = s.key
            AND key = ANY (ARRAY(SELECT value::bigint FROM jsonb_array_elements(c->'settled')));
    END IF;
    IF c->'waiting' <> '[]' AND s.ended_at IS NULL THEN
        PERFORM add_deliveries(s, c->'waiting');
    END IF;
    IF c->'gaps' <> '[]' THEN
        PERFORM add_gaps(at, c->'gaps');
    END IF;
    RETURN NULL;
END $$;
