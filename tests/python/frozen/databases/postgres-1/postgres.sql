--
-- PostgreSQL database dump
--



SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: throughline; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA throughline;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: subscriptions; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.subscriptions (
    tenant bigint NOT NULL,
    key bigint NOT NULL,
    salt bigint NOT NULL,
    feed bigint NOT NULL,
    source bigint,
    revision bigint NOT NULL,
    ended_at bigint,
    owner text NOT NULL,
    identity bytea,
    terms bytea NOT NULL
);


--
-- Name: add_deliveries(throughline.subscriptions, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.add_deliveries(s throughline.subscriptions, list jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO deliveries (tenant, subscription, position, salt, attempts, due, redelivery)
    SELECT s.tenant, s.key, position, salt, attempts, due, redelivery
    FROM jsonb_populate_recordset(NULL::deliveries, list);
END $$;


--
-- Name: add_gaps(bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.add_gaps(at bigint, list jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: add_key(bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.add_key(t bigint, at bigint, c jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    k api_keys := jsonb_populate_record(NULL::api_keys, c->'key');
BEGIN
    INSERT INTO api_keys (tenant, id, hash, name, scopes, sources, from_environment, created_at, expires_at)
    VALUES (t, k.id, k.hash, k.name, k.scopes, k.sources, k.from_environment, k.created_at, k.expires_at)
    ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RETURN 'stale';
    END IF;
    IF k.from_environment THEN
        UPDATE api_keys SET revoked_at = at WHERE from_environment AND revoked_at IS NULL AND id <> k.id;
    END IF;
    RETURN NULL;
END $$;


--
-- Name: admit_events(bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.admit_events(t bigint, c jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: advance_writer(bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.advance_writer(me bigint, batch_number bigint) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'throughline'
    AS $$
BEGIN
    INSERT INTO writers AS w VALUES (me, batch_number)
    ON CONFLICT (id) DO UPDATE SET batch = batch_number, seen_at = now() WHERE w.batch < batch_number;
    RETURN FOUND;
END $$;


--
-- Name: apply_batch(bigint, bigint, bigint[], jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.apply_batch(me bigint, batch_number bigint, tenant_keys bigint[], changes jsonb, OUT conflicts text[], OUT positions bigint[], OUT salts bigint[], OUT follows bigint[], OUT sources bigint[], OUT source_seqs bigint[], OUT stirred boolean) RETURNS record
    LANGUAGE plpgsql
    SET search_path TO 'throughline'
    SET lock_timeout TO '4s'
    SET enable_seqscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    AS $_$
DECLARE
    c jsonb;
    drafts jsonb;
    e jsonb;
    t bigint;
    feed bigint;
    at bigint;
    conflict text;
    receipt receipts;
    known receipts;
    entry log;
    entries log[] := '{}';
    first_entry integer;
    tenant_heads bigint[];
    old_heads bigint[];
    source_keys bigint[] := '{}';
    source_tenants bigint[] := '{}';
    next_seqs bigint[] := '{}';
    h integer;
    s integer;
    logged attempts[] := '{}';
    changed_catalog boolean := false;
    hint text := me;
BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    IF NOT advance_writer(me, batch_number) THEN
        RAISE 'this batch was called off';
    END IF;
    SELECT array_agg(position ORDER BY tenant) INTO tenant_heads
    FROM (SELECT * FROM heads WHERE tenant = ANY (tenant_keys) ORDER BY tenant FOR UPDATE) locked;
    old_heads := tenant_heads;
    conflicts := '{}'; positions := '{}'; salts := '{}'; follows := '{}'; sources := '{}'; source_seqs := '{}';

    FOR c IN SELECT value FROM jsonb_array_elements(changes) LOOP
        t := c->'tenant';
        at := c->'time';
        feed := coalesce((c->'feed')::bigint, t);
        conflict := NULL;
        IF c ? 'receipt' THEN
            receipt := jsonb_populate_record(NULL::receipts, c->'receipt');
            SELECT 'receipt' INTO conflict FROM receipts WHERE tenant = t AND slot = receipt.slot;
        END IF;
        IF conflict IS NULL THEN
            CASE c->>'kind'
                WHEN 'run' THEN conflict := write_run(t, me, c);
                WHEN 'joint' THEN conflict := write_joint(t, me, c);
                WHEN 'publish' THEN conflict := admit_events(feed, c);
                WHEN 'lane' THEN conflict := write_lane(t, at, me, c);
                WHEN 'subscription' THEN conflict := write_subscription(t, at, me, c);
                WHEN 'enqueue' THEN conflict := enqueue(t, me, c);
                WHEN 'prune_feed' THEN conflict := prune_feed(t, at, c);
                WHEN 'step_trigger' THEN conflict := step_trigger(t, at, me, c->'step');
                WHEN 'put_secret' THEN conflict := put_secret(t, at, c);
                WHEN 'delete_secret' THEN conflict := delete_secret(t, c);
                WHEN 'erase' THEN conflict := erase_run(t, c);
                WHEN 'nothing' THEN NULL;
                ELSE
                    changed_catalog := true;
                    conflict := CASE c->>'kind'
                        WHEN 'put_workflow' THEN put_workflow(t, at, me, c)
                        WHEN 'delete_workflow' THEN delete_workflow(t, at, c)
                        WHEN 'add_key' THEN add_key(t, at, c)
                        WHEN 'revoke_key' THEN revoke_key(t, at, c)
                        WHEN 'put_entity' THEN put_entity(t, c)
                        ELSE 'unknown'
                    END;
            END CASE;
        END IF;
        conflicts := array_append(conflicts, conflict);
        CONTINUE WHEN conflict IS NOT NULL;

        IF c ? 'queue' THEN
            PERFORM write_queue(t, at, me, c->'queue');
        END IF;
        first_entry := cardinality(positions) + 1;
        h := array_position(tenant_keys, feed);
        -- Taken out once, since `->` copies the whole array.
        drafts := c->'entries';
        FOR i IN 0 .. coalesce(jsonb_array_length(drafts), 0) - 1 LOOP
            e := drafts->i;
            IF e ? 'key' THEN
                SELECT * INTO known FROM receipts WHERE tenant = feed AND slot = (e->'key'->>'slot')::bytea;
                IF FOUND THEN
                    positions := array_append(positions, known.event_positions[1]);
                    salts := array_append(salts, known.event_salts[1]);
                    follows := array_append(follows, NULL);
                    sources := array_append(sources, NULL);
                    source_seqs := array_append(source_seqs, NULL);
                    CONTINUE;
                END IF;
            END IF;

            entry := jsonb_populate_record(NULL::log, e);
            IF e ? 'marks' THEN
                entry.lines := with_event_ids(entry.lines, e->'marks', positions[first_entry:]);
            END IF;
            IF entry.source IS NULL THEN
                entry.source := ensure_entity(feed, e->>'name');
            END IF;
            s := array_position(source_keys, entry.source);
            IF s IS NULL THEN
                s := cardinality(source_keys) + 1;
                source_keys[s] := entry.source;
                source_tenants[s] := feed;
                next_seqs[s] := (SELECT next_seq FROM entities WHERE tenant = feed AND key = entry.source);
            END IF;
            entry.tenant := feed;
            entry.time := at;
            entry.source_seq := next_seqs[s];
            entry.position := greatest(tenant_heads[h], (c->'floor')::bigint) + greatest(entry.events, 1);
            entries := array_append(entries, entry);
            positions := array_append(positions, entry.position);
            salts := array_append(salts, entry.salt);
            follows := array_append(follows, tenant_heads[h]);
            sources := array_append(sources, entry.source);
            source_seqs := array_append(source_seqs, entry.source_seq);
            next_seqs[s] := next_seqs[s] + entry.events;
            tenant_heads[h] := entry.position;

            IF e ? 'key' THEN
                known := jsonb_populate_record(NULL::receipts, e->'key');
                INSERT INTO receipts
                VALUES (feed, at, known.slot, known.request, '', ARRAY[entry.position], ARRAY[entry.salt]);
            END IF;
        END LOOP;

        IF c ? 'attempts' THEN
            logged := logged || ARRAY(SELECT a FROM jsonb_populate_recordset(NULL::attempts, c->'attempts') a);
        END IF;
        IF c ? 'receipt' THEN
            IF c->>'kind' = 'publish' THEN
                receipt.event_positions := positions[first_entry:];
                receipt.event_salts := salts[first_entry:];
            END IF;
            receipt.tenant := t;
            receipt.created_at := at;
            INSERT INTO receipts VALUES (receipt.*);
        END IF;
    END LOOP;

    -- Each counter is written once, since every update of a row would lengthen the way to it.
    INSERT INTO log SELECT * FROM unnest(entries);
    stirred := EXISTS (SELECT FROM triggers WHERE tenant = ANY (tenant_keys) AND due_at IS NULL);
    IF stirred THEN
        stirred := stir_triggers(me, entries);
    END IF;
    FOR i IN 1 .. cardinality(source_keys) LOOP
        UPDATE entities SET next_seq = next_seqs[i] WHERE tenant = source_tenants[i] AND key = source_keys[i];
    END LOOP;
    FOR i IN 1 .. cardinality(tenant_keys) LOOP
        CONTINUE WHEN tenant_heads[i] = old_heads[i];
        UPDATE heads SET position = tenant_heads[i] WHERE tenant = tenant_keys[i];
        -- A notification has under 8,000 bytes. Polling covers the tenants that do not fit.
        IF length(hint) < 7000 THEN
            hint := format('%s %s:%s', hint, tenant_keys[i], tenant_heads[i]);
        END IF;
    END LOOP;
    IF cardinality(logged) > 0 THEN
        BEGIN
            INSERT INTO attempts (tenant, subscription, position, salt, number, time, millis,
                                  status_code, run, event_type, redelivery, verdict, error_class)
            SELECT tenant, subscription, position, salt, number, time, millis,
                   status_code, run, event_type, redelivery, verdict, error_class
            FROM unnest(logged);
        EXCEPTION WHEN OTHERS THEN
            RAISE WARNING 'the delivery log is missing % attempts: %', cardinality(logged), SQLERRM;
        END;
    END IF;
    IF changed_catalog THEN
        UPDATE catalog SET version = version + 1;
    END IF;
    IF EXISTS (SELECT FROM live_nodes WHERE id <> me) THEN
        IF changes @? '$[*] ? (exists(@.tell) || @.kind == "subscription" || @.kind == "enqueue")' THEN
            hint := hint || ' nudge';
        END IF;
        IF hint <> me::text THEN
            PERFORM pg_notify('throughline', hint);
        END IF;
    END IF;
END $_$;


--
-- Name: can_step(bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.can_step(t bigint, step jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM triggers
        WHERE tenant = t AND workflow = (step->'workflow')::bigint AND key = (step->'key')::bigint
          AND revision = (step->'revision')::bigint AND mark = (step->'from')::bigint
    );
END $$;


--
-- Name: commit_batch(bigint, bigint, bigint[], jsonb, text[], bigint[], bigint[], bigint[], bigint[], bigint[], boolean); Type: PROCEDURE; Schema: throughline; Owner: -
--

CREATE PROCEDURE throughline.commit_batch(IN me bigint, IN batch_number bigint, IN tenant_keys bigint[], IN changes jsonb, INOUT conflicts text[] DEFAULT NULL::text[], INOUT positions bigint[] DEFAULT NULL::bigint[], INOUT salts bigint[] DEFAULT NULL::bigint[], INOUT follows bigint[] DEFAULT NULL::bigint[], INOUT sources bigint[] DEFAULT NULL::bigint[], INOUT source_seqs bigint[] DEFAULT NULL::bigint[], INOUT stirred boolean DEFAULT NULL::boolean)
    LANGUAGE plpgsql
    AS $$
BEGIN
    SELECT * INTO conflicts, positions, salts, follows, sources, source_seqs, stirred
    FROM throughline.apply_batch(me, batch_number, tenant_keys, changes);
    -- Left to itself, the server would hold the locks until it had sent the results to the node.
    COMMIT;
END $$;


--
-- Name: delete_secret(bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.delete_secret(t bigint, c jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM secrets WHERE tenant = t AND name = c->>'name';
    RETURN CASE WHEN NOT FOUND THEN 'stale' END;
END $$;


--
-- Name: delete_workflow(bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.delete_workflow(t bigint, at bigint, c jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM triggers
    WHERE tenant = t AND workflow = (SELECT key FROM entities WHERE tenant = t AND name = c->>'name');
    UPDATE workflows SET current = NULL, updated_at = at
    WHERE tenant = t AND current IS NOT NULL
      AND entity = (SELECT key FROM entities WHERE tenant = t AND name = c->>'name');
    RETURN CASE WHEN NOT FOUND THEN 'stale' END;
END $$;


--
-- Name: enqueue(bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.enqueue(t bigint, me bigint, c jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    s subscriptions;
BEGIN
    SELECT * INTO s FROM subscriptions
    WHERE tenant = t AND key = (c->'key')::bigint AND salt = (c->'salt')::bigint AND ended_at IS NULL;
    IF NOT FOUND THEN
        RETURN 'stale';
    END IF;
    PERFORM add_deliveries(s, c->'waiting'), nudge_lane(t, me, s);
    RETURN NULL;
END $$;


--
-- Name: ensure_entity(bigint, text); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.ensure_entity(t bigint, entity_name text) RETURNS bigint
    LANGUAGE plpgsql
    SET search_path TO 'throughline'
    AS $$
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


--
-- Name: ensure_tenant(text); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.ensure_tenant(tenant_name text) RETURNS bigint
    LANGUAGE plpgsql
    SET search_path TO 'throughline'
    AS $$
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


--
-- Name: erase_run(bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.erase_run(t bigint, c jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    run_key bigint := c->'key';
    tombstone log;
BEGIN
    DELETE FROM runs WHERE tenant = t AND key = run_key AND salt = (c->'salt')::bigint
        AND version = (c->'version')::bigint AND ended_at IS NOT NULL;
    IF NOT FOUND THEN
        RETURN 'stale';
    END IF;
    DELETE FROM inheritances WHERE tenant = t AND run = run_key;
    DELETE FROM run_tags WHERE tenant = t AND run = run_key;
    DELETE FROM log WHERE tenant = t AND run = run_key AND position + 0 <= (SELECT floor FROM heads WHERE tenant = t);
    FOR tombstone IN SELECT * FROM jsonb_populate_recordset(NULL::log, c->'tombstones') LOOP
        UPDATE log SET lines = tombstone.lines WHERE tenant = t AND position = tombstone.position AND run = run_key;
    END LOOP;
    RETURN NULL;
END $$;


--
-- Name: nudges; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.nudges (
    node bigint NOT NULL,
    kind text NOT NULL,
    tenant bigint NOT NULL,
    key bigint NOT NULL,
    salt bigint NOT NULL
);


--
-- Name: heartbeat(bigint, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.heartbeat(me bigint, beat_number bigint, lease_millis bigint) RETURNS SETOF throughline.nudges
    LANGUAGE plpgsql
    SET search_path TO 'throughline'
    SET lock_timeout TO '1s'
    AS $$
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


--
-- Name: leave(bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.leave(me bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'throughline'
    AS $$
DECLARE
    highest bigint := 9223372036854775807;
BEGIN
    PERFORM advance_writer(me, highest), advance_writer(-me, highest);
    DELETE FROM nodes WHERE id = me;
    PERFORM pg_notify('throughline', me || ' nudge');
END $$;


--
-- Name: nudge_lane(bigint, bigint, throughline.subscriptions); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.nudge_lane(t bigint, me bigint, s throughline.subscriptions) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    holder bigint;
BEGIN
    SELECT node INTO holder FROM lanes WHERE tenant = t AND subscription = s.key FOR SHARE;
    IF holder <> me THEN
        INSERT INTO nudges VALUES (holder, 'subscription', t, s.key, s.salt);
    END IF;
END $$;


--
-- Name: pass_lane(bigint, bigint, bytea); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.pass_lane(t bigint, w bigint, l bytea) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    front queue;
    taken bigint;
BEGIN
    LOOP
        SELECT * INTO front FROM queue
        WHERE tenant = t AND workflow = w AND lane = l AND stage = 0 AND key > coalesce(front.key, 0)
        ORDER BY key LIMIT 1;
        EXIT WHEN NOT FOUND;
        IF taken IS NULL THEN
            SELECT count(*) INTO taken FROM queue WHERE tenant = t AND workflow = w AND lane = l AND stage > 0;
        END IF;
        EXIT WHEN front.per_lane <= taken;
        UPDATE queue SET stage = 1 WHERE tenant = t AND run = front.run;
        taken := taken + 1;
    END LOOP;
END $$;


--
-- Name: pass_total(bigint, bigint, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.pass_total(t bigint, at bigint, me bigint, w bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    front queue;
    taken bigint;
BEGIN
    LOOP
        SELECT * INTO front FROM queue
        WHERE tenant = t AND workflow = w AND stage = 1 AND key > coalesce(front.key, 0)
        ORDER BY key LIMIT 1;
        EXIT WHEN NOT FOUND;
        IF taken IS NULL AND front.total IS NOT NULL THEN
            SELECT count(*) INTO taken FROM queue WHERE tenant = t AND workflow = w AND stage = 2;
        END IF;
        EXIT WHEN front.total <= taken;
        UPDATE queue SET stage = 2 WHERE tenant = t AND run = front.run;
        UPDATE runs SET version = version + 1, wake_at = at, node = me WHERE tenant = t AND key = front.run;
        taken := taken + 1;
    END LOOP;
END $$;


--
-- Name: prune_feed(bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.prune_feed(t bigint, at bigint, c jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: prune_runs(bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.prune_runs(cutoff bigint, most bigint) RETURNS bigint
    LANGUAGE plpgsql
    SET search_path TO 'throughline'
    SET lock_timeout TO '4s'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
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


--
-- Name: prune_subscriptions(bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.prune_subscriptions(cutoff bigint, most bigint) RETURNS bigint
    LANGUAGE plpgsql
    SET search_path TO 'throughline'
    SET lock_timeout TO '4s'
    AS $$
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


--
-- Name: put_entity(bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.put_entity(t bigint, c jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    s entity_settings := jsonb_populate_record(NULL::entity_settings, c->'settings');
BEGIN
    INSERT INTO entity_settings VALUES (t, ensure_entity(t, c->>'name'), s.public, s.profile, s.gates)
    ON CONFLICT (tenant, entity) DO UPDATE SET public = s.public, profile = s.profile, gates = s.gates;
    RETURN NULL;
END $$;


--
-- Name: put_secret(bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.put_secret(t bigint, at bigint, c jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO secrets VALUES (t, c->>'name', at, (c->>'sealed')::bytea)
    ON CONFLICT (tenant, name) DO UPDATE SET updated_at = at, sealed = excluded.sealed;
    RETURN NULL;
END $$;


--
-- Name: put_workflow(bigint, bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.put_workflow(t bigint, at bigint, me bigint, c jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    r revisions := jsonb_populate_record(NULL::revisions, c->'revision');
    head record;
BEGIN
    SELECT e.publishes, w.latest INTO head
    FROM entities e LEFT JOIN workflows w ON (w.tenant, w.entity) = (e.tenant, e.key)
    WHERE e.tenant = t AND e.name = c->>'name';
    IF head.latest IS DISTINCT FROM (c->>'expected_latest')::bigint THEN
        RETURN 'stale';
    ELSIF head.publishes THEN
        RETURN 'publisher ' || (c->>'name');
    END IF;
    r.workflow := ensure_entity(t, c->>'name');
    INSERT INTO revisions VALUES (t, r.workflow, r.number, at, r.definition, r.source)
    ON CONFLICT DO NOTHING;
    INSERT INTO workflows AS w VALUES (t, r.workflow, r.number, r.number, at)
    ON CONFLICT (tenant, entity) DO UPDATE
    SET current = r.number, latest = greatest(w.latest, r.number), updated_at = at;
    PERFORM replace_triggers(t, me, r.workflow, r.number, c->'triggers');
    RETURN NULL;
END $$;


--
-- Name: log; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.log (
    tenant bigint NOT NULL,
    "position" bigint NOT NULL,
    salt bigint NOT NULL,
    "time" bigint NOT NULL,
    source bigint NOT NULL,
    source_seq bigint NOT NULL,
    run bigint,
    sequence bigint,
    events bigint NOT NULL,
    audience_tenant bigint,
    addressee bigint,
    audience_name text,
    chat boolean NOT NULL,
    lines bytea NOT NULL
);


--
-- Name: read_log(bigint, boolean, boolean, bigint[], bigint[], bigint, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.read_log(t bigint, whole boolean, published boolean, source_keys bigint[], run_keys bigint[], after bigint, most bigint, most_bytes bigint) RETURNS SETOF throughline.log
    LANGUAGE plpgsql STABLE
    SET search_path TO 'throughline'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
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


--
-- Name: replace_triggers(bigint, bigint, bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.replace_triggers(t bigint, me bigint, w bigint, number bigint, list jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    e jsonb;
    n triggers;
BEGIN
    FOR e IN SELECT value FROM jsonb_array_elements(list) LOOP
        n := jsonb_populate_record(NULL::triggers, e);
        UPDATE triggers SET revision = number WHERE tenant = t AND workflow = w AND name = n.name AND terms = n.terms;
        CONTINUE WHEN FOUND;
        IF n.due_at IS NULL THEN
            n.source := CASE WHEN e->>'entity' IS NULL THEN 0 ELSE ensure_entity(t, e->>'entity') END;
        END IF;
        DELETE FROM triggers WHERE tenant = t AND workflow = w AND name = n.name;
        INSERT INTO triggers (tenant, workflow, name, revision, terms, source, mark, due_at, node)
        SELECT t, w, n.name, number, n.terms, n.source, coalesce(n.due_at, position), n.due_at, me
        FROM heads WHERE tenant = t;
    END LOOP;
    DELETE FROM triggers WHERE tenant = t AND workflow = w AND revision <> number;
END $$;


--
-- Name: revoke_key(bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.revoke_key(t bigint, at bigint, c jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE api_keys SET revoked_at = coalesce(revoked_at, at) WHERE tenant = t AND id = c->>'id';
    RETURN CASE WHEN NOT FOUND THEN 'stale' END;
END $$;


--
-- Name: step_trigger(bigint, bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.step_trigger(t bigint, at bigint, me bigint, step jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    moved bigint := step->'to';
BEGIN
    IF NOT can_step(t, step) THEN
        RETURN 'stale';
    END IF;
    UPDATE triggers g SET mark = moved, node = me, due_at = CASE
        WHEN source IS NULL THEN moved
        WHEN moved < (SELECT pruned_position FROM entities WHERE tenant = t AND key = g.source) THEN at
        WHEN source = 0 AND moved < (SELECT published_position FROM heads WHERE tenant = t) THEN at
        WHEN source = 0 THEN (SELECT at FROM log WHERE tenant = t AND run IS NULL AND position > moved
                              ORDER BY position LIMIT 1)
        ELSE (SELECT at FROM log l WHERE tenant = t AND (l.source, position) > (g.source, moved) AND l.source <= g.source
              AND events > 0 ORDER BY l.source, position LIMIT 1)
    END
    WHERE tenant = t AND workflow = (step->'workflow')::bigint AND key = (step->'key')::bigint;
    RETURN NULL;
END $$;


--
-- Name: stir_triggers(bigint, throughline.log[]); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.stir_triggers(me bigint, entries throughline.log[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    s record;
    stirred boolean := false;
BEGIN
    FOR s IN
        SELECT tenant, source, max(time) AS time, bool_or(run IS NULL) AS published
        FROM unnest(entries) WHERE events > 0 GROUP BY tenant, source
    LOOP
        UPDATE triggers SET due_at = s.time, node = me
        WHERE tenant = s.tenant AND source IN (s.source, CASE WHEN s.published THEN 0 END) AND due_at IS NULL;
        stirred := stirred OR FOUND;
    END LOOP;
    RETURN stirred;
END $$;


--
-- Name: with_event_ids(bytea, jsonb, bigint[]); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.with_event_ids(lines bytea, marks jsonb, positions bigint[]) RETURNS bytea
    LANGUAGE plpgsql IMMUTABLE
    AS $$
DECLARE
    mark jsonb;
    digits text;
    digits_at integer;
    rest_at integer := 1;
    pieces bytea[] := '{}';
BEGIN
    FOR mark IN SELECT value FROM jsonb_array_elements(marks) LOOP
        SELECT string_agg(substr('0123456789abcdefghjkmnpqrstvwxyz',
                                 ((positions[(mark->1)::integer + 1] >> (5 * place)) & 31)::integer + 1, 1),
                          '' ORDER BY place DESC)
        INTO digits FROM generate_series(0, 12) place;
        digits_at := (mark->0)::integer + 5;
        pieces := array_append(pieces, substr(lines, rest_at, digits_at - rest_at) || convert_to(digits, 'UTF8'));
        rest_at := digits_at + 13;
    END LOOP;
    pieces := array_append(pieces, substr(lines, rest_at));
    RETURN (SELECT string_agg(piece, '' ORDER BY place) FROM unnest(pieces) WITH ORDINALITY AS _ (piece, place));
END $$;


--
-- Name: write_joint(bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.write_joint(t bigint, me bigint, c jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    part jsonb;
    conflict text;
BEGIN
    FOR part IN SELECT value->'run' FROM jsonb_array_elements(c->'runs') LOOP
        IF (part->'version')::bigint
            <> coalesce((SELECT version FROM runs WHERE tenant = t AND key = (part->'key')::bigint), 0)
        THEN
            RETURN 'stale';
        END IF;
    END LOOP;
    conflict := admit_events(t, c);
    IF conflict IS NOT NULL THEN
        RETURN conflict;
    END IF;
    FOR part IN SELECT value FROM jsonb_array_elements(c->'runs') LOOP
        IF write_run(t, me, part) IS NOT NULL THEN
            RAISE integrity_constraint_violation USING MESSAGE = 'a part of a change met a late conflict';
        END IF;
    END LOOP;
    INSERT INTO inheritances
    SELECT t, run, lines FROM jsonb_populate_recordset(NULL::inheritances, c->'inheritances');
    RETURN NULL;
END $$;


--
-- Name: write_lane(bigint, bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.write_lane(t bigint, at bigint, me bigint, c jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: write_queue(bigint, bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.write_queue(t bigint, at bigint, me bigint, list jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    q queue;
    moved queue[] := '{}';
BEGIN
    FOR q IN SELECT * FROM jsonb_populate_recordset(NULL::queue, list) LOOP
        IF q.lane IS NULL THEN
            DELETE FROM queue WHERE tenant = t AND run = q.run RETURNING * INTO q;
        ELSE
            INSERT INTO queue (tenant, run, workflow, lane, per_lane, total, stage)
            VALUES (t, q.run, q.workflow, q.lane, q.per_lane, q.total, 0);
        END IF;
        IF FOUND THEN
            moved := array_append(moved, q);
        END IF;
    END LOOP;
    PERFORM pass_lane(t, workflow, lane) FROM (SELECT DISTINCT workflow, lane FROM unnest(moved)) lanes;
    PERFORM pass_total(t, at, me, workflow) FROM (SELECT DISTINCT workflow FROM unnest(moved)) workflows;
END $$;


--
-- Name: write_run(bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.write_run(t bigint, me bigint, c jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    r runs := jsonb_populate_record(NULL::runs, c->'run');
    rival runs;
BEGIN
    IF r.version > 0 THEN
        UPDATE runs
        SET version = r.version + 1, status = r.status, next_sequence = r.next_sequence,
            wake_at = r.wake_at, calling = r.calling, ended_at = r.ended_at, node = me,
            call_numbers = r.call_numbers, call_nodes = r.call_nodes
        WHERE tenant = t AND key = r.key AND version = r.version;
    ELSE
        IF c ? 'exclusive' THEN
            SELECT * INTO rival FROM runs
            WHERE tenant = t AND scope = r.scope AND ended_at IS NULL ORDER BY key LIMIT 1;
            IF FOUND THEN
                RETURN format('scope %s %s', rival.key, rival.salt);
            END IF;
        END IF;
        IF r.delivery IS NOT NULL THEN
            SELECT * INTO rival FROM runs WHERE tenant = t AND delivery = r.delivery;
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
        INSERT INTO runs VALUES (r.*) ON CONFLICT DO NOTHING;
    END IF;
    IF NOT FOUND THEN
        RETURN 'stale';
    END IF;
    IF c ? 'step' THEN
        PERFORM step_trigger(t, (c->'time')::bigint, me, c->'step');
    END IF;
    IF c ? 'tags' THEN
        INSERT INTO run_tags SELECT DISTINCT t, r.key, value::bytea FROM jsonb_array_elements_text(c->'tags');
    END IF;
    IF c ? 'tell' THEN
        INSERT INTO nudges
        SELECT value::bigint, 'run', t, r.key, r.salt FROM jsonb_array_elements(c->'tell');
    END IF;
    RETURN NULL;
END $$;


--
-- Name: write_subscription(bigint, bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.write_subscription(t bigint, at bigint, me bigint, c jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    s subscriptions := jsonb_populate_record(NULL::subscriptions, c->'subscription');
BEGIN
    IF s.ended_at IS NULL AND EXISTS (
        SELECT FROM subscriptions WHERE tenant = t AND identity = s.identity AND ended_at IS NULL AND key <> s.key
    ) THEN
        RETURN 'stale';
    ELSIF s.revision = 0 THEN
        INSERT INTO subscriptions
        VALUES (t, s.key, s.salt, s.feed, s.source, 1, s.ended_at, s.owner, s.identity, s.terms)
        ON CONFLICT DO NOTHING;
    ELSE
        UPDATE subscriptions
        SET revision = revision + 1, owner = s.owner, identity = s.identity, ended_at = s.ended_at, terms = s.terms
        WHERE tenant = t AND key = s.key AND salt = s.salt AND revision = s.revision;
    END IF;
    IF NOT FOUND THEN
        RETURN 'stale';
    END IF;
    IF s.revision = 0 THEN
        INSERT INTO lanes VALUES (t, s.key, me, 0, (c->'cursor')::bigint, 0, 0, '');
    END IF;
    IF s.ended_at IS NOT NULL THEN
        DELETE FROM deliveries WHERE tenant = t AND subscription = s.key;
    END IF;
    PERFORM add_gaps(at, c->'gaps'), nudge_lane(t, me, s);
    RETURN NULL;
END $$;


--
-- Name: api_keys; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.api_keys (
    tenant bigint NOT NULL,
    key bigint NOT NULL,
    id text NOT NULL,
    hash bytea NOT NULL,
    name text NOT NULL,
    scopes text NOT NULL,
    sources text NOT NULL,
    from_environment boolean NOT NULL,
    created_at bigint NOT NULL,
    expires_at bigint,
    revoked_at bigint
);


--
-- Name: api_keys_key_seq; Type: SEQUENCE; Schema: throughline; Owner: -
--

ALTER TABLE throughline.api_keys ALTER COLUMN key ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME throughline.api_keys_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: attempts; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.attempts (
    tenant bigint NOT NULL,
    subscription bigint NOT NULL,
    key bigint NOT NULL,
    "position" bigint NOT NULL,
    salt bigint NOT NULL,
    number bigint NOT NULL,
    "time" bigint NOT NULL,
    millis bigint NOT NULL,
    status_code bigint,
    run bigint,
    event_type text,
    redelivery boolean NOT NULL,
    verdict text NOT NULL,
    error_class text
);


--
-- Name: attempts_key_seq; Type: SEQUENCE; Schema: throughline; Owner: -
--

ALTER TABLE throughline.attempts ALTER COLUMN key ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME throughline.attempts_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: catalog; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.catalog (
    version bigint NOT NULL
);


--
-- Name: deliveries; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.deliveries (
    tenant bigint NOT NULL,
    subscription bigint NOT NULL,
    key bigint NOT NULL,
    "position" bigint NOT NULL,
    salt bigint NOT NULL,
    attempts bigint NOT NULL,
    due bigint NOT NULL,
    redelivery boolean NOT NULL
);


--
-- Name: deliveries_key_seq; Type: SEQUENCE; Schema: throughline; Owner: -
--

ALTER TABLE throughline.deliveries ALTER COLUMN key ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME throughline.deliveries_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: entities; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.entities (
    tenant bigint NOT NULL,
    key bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    publishes boolean DEFAULT false NOT NULL,
    next_seq bigint DEFAULT 0 NOT NULL,
    pruned_position bigint,
    pruned_salt bigint
)
WITH (fillfactor='70');


--
-- Name: entities_key_seq; Type: SEQUENCE; Schema: throughline; Owner: -
--

ALTER TABLE throughline.entities ALTER COLUMN key ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME throughline.entities_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: entity_settings; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.entity_settings (
    tenant bigint NOT NULL,
    entity bigint NOT NULL,
    public boolean NOT NULL,
    profile bytea,
    gates bytea
);


--
-- Name: gaps; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.gaps (
    tenant bigint NOT NULL,
    subscription bigint NOT NULL,
    reason text NOT NULL,
    cursor bigint NOT NULL,
    first_position bigint NOT NULL,
    first_salt bigint NOT NULL,
    last_position bigint NOT NULL,
    last_salt bigint NOT NULL,
    events bigint NOT NULL,
    "time" bigint NOT NULL
);


--
-- Name: heads; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.heads (
    tenant bigint NOT NULL,
    "position" bigint DEFAULT 0 NOT NULL,
    floor bigint DEFAULT 0 NOT NULL,
    pruned_position bigint,
    pruned_salt bigint,
    published_position bigint,
    published_salt bigint
)
WITH (fillfactor='50');


--
-- Name: host; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.host (
    version integer NOT NULL,
    master_key_id text,
    copied_from text
);


--
-- Name: inheritances; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.inheritances (
    tenant bigint NOT NULL,
    run bigint NOT NULL,
    lines bytea NOT NULL
);


--
-- Name: lanes; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.lanes (
    tenant bigint NOT NULL,
    subscription bigint NOT NULL,
    node bigint NOT NULL,
    version bigint NOT NULL,
    cursor bigint NOT NULL,
    failures bigint NOT NULL,
    resumes bigint NOT NULL,
    unanswered text NOT NULL
)
WITH (fillfactor='50');


--
-- Name: nodes; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.nodes (
    id bigint NOT NULL,
    expires_at timestamp with time zone NOT NULL
);


--
-- Name: live_nodes; Type: VIEW; Schema: throughline; Owner: -
--

CREATE VIEW throughline.live_nodes AS
 SELECT nodes.id
   FROM throughline.nodes
  WHERE (nodes.expires_at > now());


--
-- Name: node_ids; Type: SEQUENCE; Schema: throughline; Owner: -
--

CREATE SEQUENCE throughline.node_ids
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: queue; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.queue (
    tenant bigint NOT NULL,
    run bigint NOT NULL,
    key bigint NOT NULL,
    workflow bigint NOT NULL,
    per_lane bigint NOT NULL,
    total bigint,
    stage bigint NOT NULL,
    lane bytea NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02');


--
-- Name: queue_key_seq; Type: SEQUENCE; Schema: throughline; Owner: -
--

ALTER TABLE throughline.queue ALTER COLUMN key ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME throughline.queue_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: receipts; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.receipts (
    tenant bigint NOT NULL,
    created_at bigint NOT NULL,
    slot bytea NOT NULL,
    request bytea NOT NULL,
    reply bytea NOT NULL,
    event_positions bigint[],
    event_salts bigint[]
);


--
-- Name: revisions; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.revisions (
    tenant bigint NOT NULL,
    workflow bigint NOT NULL,
    number bigint NOT NULL,
    created_at bigint NOT NULL,
    definition bytea NOT NULL,
    source bytea NOT NULL
);


--
-- Name: run_tags; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.run_tags (
    tenant bigint NOT NULL,
    run bigint NOT NULL,
    tag bytea NOT NULL
);


--
-- Name: runs; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.runs (
    tenant bigint NOT NULL,
    key bigint NOT NULL,
    salt bigint NOT NULL,
    workflow bigint NOT NULL,
    revision bigint NOT NULL,
    version bigint NOT NULL,
    next_sequence bigint NOT NULL,
    node bigint NOT NULL,
    wake_at bigint,
    ended_at bigint,
    calling boolean NOT NULL,
    status text NOT NULL,
    scope bytea,
    call_numbers bigint[],
    call_nodes bigint[],
    delivery bytea
)
WITH (fillfactor='80', autovacuum_vacuum_scale_factor='0.02');


--
-- Name: secrets; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.secrets (
    tenant bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    updated_at bigint NOT NULL,
    sealed bytea NOT NULL
);


--
-- Name: tenants; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.tenants (
    key bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: tenants_key_seq; Type: SEQUENCE; Schema: throughline; Owner: -
--

ALTER TABLE throughline.tenants ALTER COLUMN key ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME throughline.tenants_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: triggers; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.triggers (
    tenant bigint NOT NULL,
    workflow bigint NOT NULL,
    key bigint NOT NULL,
    revision bigint NOT NULL,
    source bigint,
    mark bigint NOT NULL,
    due_at bigint,
    node bigint NOT NULL,
    name text NOT NULL,
    terms bytea NOT NULL
)
WITH (fillfactor='50');


--
-- Name: triggers_key_seq; Type: SEQUENCE; Schema: throughline; Owner: -
--

ALTER TABLE throughline.triggers ALTER COLUMN key ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME throughline.triggers_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: workflows; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.workflows (
    tenant bigint NOT NULL,
    entity bigint NOT NULL,
    current bigint,
    latest bigint NOT NULL,
    updated_at bigint NOT NULL
);


--
-- Name: writers; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.writers (
    id bigint NOT NULL,
    batch bigint NOT NULL,
    seen_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Data for Name: api_keys; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.api_keys (tenant, key, id, hash, name, scopes, sources, from_environment, created_at, expires_at, revoked_at) FROM stdin;
1	1	key_69e5278320c36f404287	\\x368c2833cc979499e3b84a46083453f362309977f4b9b66626a84f60de20b85b	admin	manifest:read,runs:create,runs:read,runs:cancel,artifacts:read,approvals:respond,webhooks:manage,read:events,read:gates,write:gates,read:subscriptions,write:subscriptions,workflows:write,events:publish,secrets:write,admin		t	1894007401220	\N	\N
1	2	key_9b1c0bb584d38b6920b9	\\xa78c76d366ac0b94557a2e57ff865420a708e3512a472ead18ada2db236cee49	ann	manifest:read,runs:create,runs:read,runs:cancel,artifacts:read,approvals:respond,webhooks:manage,read:events,read:gates,write:gates,read:subscriptions,write:subscriptions,workflows:write,events:publish,secrets:write,admin		f	1894007401238	\N	\N
1	3	key_267086e1be173a199a4a	\\xc79ae233ea1e0d990dcb4775cfc0606bf2ab8e68f5fb3795d34f16b053d0a752	bob	manifest:read,runs:create,runs:read,runs:cancel,artifacts:read,approvals:respond,webhooks:manage,read:events,read:gates,write:gates,read:subscriptions,write:subscriptions,workflows:write,events:publish,secrets:write,admin		f	1894007401245	\N	\N
1	4	key_241e5c1b032fb0129112	\\x4430ebd17466be576eae6d347603cd3294d41364dcdc91a91c46b360ee96aea6	acme	manifest:read,runs:create,runs:read,runs:cancel,artifacts:read,approvals:respond,webhooks:manage,read:events,read:gates,write:gates,read:subscriptions,write:subscriptions,workflows:write,events:publish,secrets:write,admin	shop	f	1894007401250	\N	\N
1	5	key_87129f986f206c632c74	\\xff0f409ee5a03387e63ef3a0132ae0cb51df8982225f912ff2ec97a168343c9d	gone	manifest:read,runs:create,runs:read,runs:cancel,artifacts:read,approvals:respond,webhooks:manage,read:events,read:gates,write:gates,read:subscriptions,write:subscriptions,workflows:write,events:publish,secrets:write,admin		f	1894007401254	\N	1894007401259
\.


--
-- Data for Name: attempts; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.attempts (tenant, subscription, key, "position", salt, number, "time", millis, status_code, run, event_type, redelivery, verdict, error_class) FROM stdin;
1	1986010704893793195	1	7757854316052481	737125532377181329	1	1894007401390	1	200	\N	\N	f	delivered	\N
1	1986010704893793195	2	7757854316134401	657522043187032309	1	1894007401408	3	503	\N	\N	f	failed	\N
\.


--
-- Data for Name: catalog; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.catalog (version) FROM stdin;
17
\.


--
-- Data for Name: deliveries; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.deliveries (tenant, subscription, key, "position", salt, attempts, due, redelivery) FROM stdin;
1	1986010704893793195	1	7757854316134401	657522043187032309	1	1894011113011	f
\.


--
-- Data for Name: entities; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.entities (tenant, key, name, publishes, next_seq, pruned_position, pruned_salt) FROM stdin;
1	11	shop	t	4	\N	\N
1	1	echo	f	4	\N	\N
1	10	triggered	f	4	\N	\N
1	4	callback	f	6	\N	\N
1	6	parent	f	3	\N	\N
1	7	pay	f	2	\N	\N
1	8	undo	f	6	\N	\N
1	9	queue	f	5	\N	\N
1	2	vote	f	4	\N	\N
1	5	child	f	11	\N	\N
1	3	naps	f	5	\N	\N
\.


--
-- Data for Name: entity_settings; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.entity_settings (tenant, entity, public, profile, gates) FROM stdin;
\.


--
-- Data for Name: gaps; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.gaps (tenant, subscription, reason, cursor, first_position, first_salt, last_position, last_salt, events, "time") FROM stdin;
\.


--
-- Data for Name: heads; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.heads (tenant, "position", floor, pruned_position, pruned_salt, published_position, published_salt) FROM stdin;
1	7757854317629441	0	\N	\N	\N	\N
\.


--
-- Data for Name: host; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.host (version, master_key_id, copied_from) FROM stdin;
1	e5ab25ed	\N
\.


--
-- Data for Name: inheritances; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.inheritances (tenant, run, lines) FROM stdin;
\.


--
-- Data for Name: lanes; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.lanes (tenant, subscription, node, version, cursor, failures, resumes, unanswered) FROM stdin;
1	1986010704893793195	1	2	7757854316134401	0	0	
\.


--
-- Data for Name: log; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.log (tenant, "position", salt, "time", source, source_seq, run, sequence, events, audience_tenant, addressee, audience_name, chat, lines) FROM stdin;
1	7757854316052481	737125532377181329	1894007401380	11	0	\N	\N	1	\N	\N	\N	f	\\x636f6d2e73686f702e7061696409097b227a223a313138303539313632303731373431313330333432342c2261223a224e554c205c75303030302c20746162205c7420616e6420f09f9880227d0a
1	7757854316134401	657522043187032309	1894007401400	11	1	\N	\N	1	\N	\N	\N	f	\\x636f6d2e73686f702e7061696409097b227a223a313138303539313632303731373431313330333432342c2261223a224e554c205c75303030302c20746162205c7420616e6420f09f9880227d0a
1	7757854316326913	13157565928348829	1894007401447	11	2	\N	\N	1	\N	\N	\N	f	\\x636f6d2e73686f702e7061696409097b227a223a313138303539313632303731373431313330333432342c2261223a224e554c205c75303030302c20746162205c7420616e6420f09f9880227d0a
1	7757854316351489	341979832849590119	1894007401453	11	3	\N	\N	1	\N	\N	\N	f	\\x636f6d2e73686f702e7061696409097b227a223a313138303539313632303731373431313330333432342c2261223a224e554c205c75303030302c20746162205c7420616e6420f09f9880227d0a
1	7757854316429316	184665167868445628	1894007401472	1	0	1986010705001108481	0	4	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a226563686f222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b2276616c7565223a7b227a223a313138303539313632303731373431313330333432342c2261223a224e554c205c75303030302c20746162205c7420616e6420f09f9880227d7d2c2274616773223a5b226669727374225d7d0a6e6f64652e73746172746564096f6e6c79097b226e6f64654964223a226f6e6c79222c22747970654964223a22636f72652e6e6f6f70222c22617474656d7074223a307d0a6e6f64652e636f6d706c65746564096f6e6c79097b226e6f64654964223a226f6e6c79222c226f757470757473223a7b7d2c226475726174696f6e4d73223a307d0a72756e2e636f6d706c6574656409097b226f757470757473223a7b2276616c7565223a7b227a223a313138303539313632303731373431313330333432342c2261223a224e554c205c75303030302c20746162205c7420616e6420f09f9880227d7d2c226475726174696f6e4d73223a307d0a
1	7757854316527620	935295332262652945	1894007401496	10	0	1986010705031386881	0	4	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a22747269676765726564222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a74726967676572222c227375626a6563744964223a22686f6f6b222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a22776f726b6c6f6164227d7d2c22696e70757473223a7b226279223a22686f6f6b227d2c226d65746164617461223a7b2274726967676572223a7b226e616d65223a22686f6f6b222c2274797065223a22776562686f6f6b227d7d7d0a6e6f64652e7374617274656409736179097b226e6f64654964223a22736179222c22747970654964223a22636f72652e6964656e74697479222c22617474656d7074223a307d0a6e6f64652e636f6d706c6574656409736179097b226e6f64654964223a22736179222c226f757470757473223a7b226279223a22686f6f6b227d2c226475726174696f6e4d73223a307d0a72756e2e636f6d706c6574656409097b226f757470757473223a7b226279223a22686f6f6b227d2c226475726174696f6e4d73223a307d0a
1	7757854316597252	721898008800617962	1894007401513	2	0	1986010705046023169	0	4	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a22766f7465222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e737461727465640967617465097b226e6f64654964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c22617474656d7074223a307d0a696e746572727570742e7265717565737465640967617465097b226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436763136386230316d31356a64383539797366612d32222c2264617461223a7b2261727469666163744964223a2267617465222c22617274696661637454797065223a226a736f6e222c227469746c65223a2267617465222c22616374696f6e73223a5b22616363657074222c2272656a656374225d2c227265717569726564417070726f76616c73223a322c2272656a656374696f6e506f6c696379223a2273696e676c652d7665746f222c22617070726f766572734c697374223a5b22616e6e222c22626f62225d7d7d0a6e6f64652e73757370656e6465640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f317133787436763136386230316d31356a64383539797366612d32222c226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436763136386230316d31356a64383539797366612d32227d0a
1	7757854316670978	192177945983054645	1894007401531	3	0	1986010705065895425	0	2	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a226e617073222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e73746172746564096e6170097b226e6f64654964223a226e6170222c22747970654964223a22636f72652e64656c6179222c22617474656d7074223a307d0a7e6c6f6f70096e6170097b226c696d6974223a332c22636f6e63757272656e6379223a332c226974656d73223a5b312c322c335d7d0a7e70617373096e61703a30097b7d0a7e736c656570096e61703a30097b22756e74696c223a22323033302d30312d30375431303a31303a30312e3533315a227d0a7e70617373096e61703a31097b7d0a7e736c656570096e61703a31097b22756e74696c223a22323033302d30312d30375431303a31303a30312e3533315a227d0a7e70617373096e61703a32097b7d0a7e736c656570096e61703a32097b22756e74696c223a22323033302d30312d30375431303a31303a30312e3533315a227d0a
1	7757854316732418	588637463718854687	1894007401546	3	2	1986010705082612993	0	2	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a226e617073222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e73746172746564096e6170097b226e6f64654964223a226e6170222c22747970654964223a22636f72652e64656c6179222c22617474656d7074223a307d0a7e6c6f6f70096e6170097b226c696d6974223a332c22636f6e63757272656e6379223a332c226974656d73223a5b312c322c335d7d0a7e70617373096e61703a30097b7d0a7e736c656570096e61703a30097b22756e74696c223a22323033302d30312d30375431303a31303a30312e3534365a227d0a7e70617373096e61703a31097b7d0a7e736c656570096e61703a31097b22756e74696c223a22323033302d30312d30375431303a31303a30312e3534365a227d0a7e70617373096e61703a32097b7d0a7e736c656570096e61703a32097b22756e74696c223a22323033302d30312d30375431303a31303a30312e3534365a227d0a
1	7757854316806146	1100347073945203954	1894007401564	4	0	1986010705099392769	0	2	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a2263616c6c6261636b222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e737461727465640974656c6c097b226e6f64654964223a2274656c6c222c22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c22617474656d7074223a307d0a
1	7757854316830724	1100347073945203954	1894007401570	4	2	1986010705099392769	2	4	\N	\N	\N	f	\\x7e7769746868656c640974656c6c097b226f757470757473223a7b22737461747573223a3230302c2268656164657273223a7b22636f6e74656e742d6c656e677468223a22313536227d2c22626f6479223a2268747470733a2f2f66726f7a656e2e6578616d706c652f63616c6c6261636b732f5a47566d5958567364433979645735664d58457a65485132646a4a7a4e5446794d586c6f4f584630626e63794f5867336169427759576c6b2e32333830643330313733306436616539633363623664653035396536636566303435656534323163353061303538353431623830363533626533306265343338227d7d0a6e6f64652e636f6d706c657465640974656c6c097b226e6f64654964223a2274656c6c222c226f757470757473223a7b22737461747573223a3230302c2268656164657273223a7b22636f6e74656e742d6c656e677468223a22313536227d2c22626f6479223a2268747470733a2f2f66726f7a656e2e6578616d706c652f63616c6c6261636b732f5b52454441435445445d227d2c226475726174696f6e4d73223a367d0a6e6f64652e737461727465640970616964097b226e6f64654964223a2270616964222c22747970654964223a22636f72652e696e74657272757074222c22617474656d7074223a307d0a696e746572727570742e7265717565737465640970616964097b226b696e64223a2265787465726e616c2d6576656e74222c226b6579223a2264656661756c742f696e745f3171337874367632733531723179683971746e77323978376a2d34222c2264617461223a7b226576656e7454797065223a2270616964222c22636f7272656c6174696f6e223a7b7d7d7d0a6e6f64652e73757370656e6465640970616964097b226e6f64654964223a2270616964222c22696e746572727570744964223a2264656661756c742f696e745f3171337874367632733531723179683971746e77323978376a2d34222c226b696e64223a2265787465726e616c2d6576656e74222c226b6579223a2264656661756c742f696e745f3171337874367632733531723179683971746e77323978376a2d34227d0a
1	7757854316945410	9572924292288550	1894007401598	6	0	1986010705134233857	0	2	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a22706172656e74222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e737461727465640963616c6c097b226e6f64654964223a2263616c6c222c22747970654964223a22636f72652e737562576f726b666c6f77222c22617474656d7074223a307d0a
1	7757854316974081	9572924292288550	1894007401605	6	2	1986010705134233857	2	1	\N	\N	\N	f	\\x6e6f64652e646973706174636865640963616c6c097b226368696c6452756e4964223a2264656661756c742f72756e5f317133787436763431647738313065707872727673797a7178222c226368696c64576f726b666c6f774964223a226368696c64227d0a
1	7757854316974082	16569392055680765	1894007401605	5	0	1986010705141625089	0	1	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a226368696c64222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a7e706172656e7409097b22706172656e74223a2264656661756c742f72756e5f317133787436763374636138313038673267726679656d3136222c226465707468223a317d0a
1	7757854317002755	16569392055680765	1894007401612	5	1	1986010705141625089	1	3	\N	\N	\N	f	\\x6e6f64652e737461727465640967617465097b226e6f64654964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c22617474656d7074223a307d0a696e746572727570742e7265717565737465640967617465097b226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436763431647738313065707872727673797a71782d32222c2264617461223a7b2261727469666163744964223a2267617465222c22617274696661637454797065223a226a736f6e222c227469746c65223a2267617465222c22616374696f6e73223a5b22616363657074222c2272656a656374225d7d7d0a6e6f64652e73757370656e6465640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f317133787436763431647738313065707872727673797a71782d32222c226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436763431647738313065707872727673797a71782d32227d0a
1	7757854317064196	697442676587811668	1894007401627	5	4	1986010705168634881	0	4	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a226368696c64222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e737461727465640967617465097b226e6f64654964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c22617474656d7074223a307d0a696e746572727570742e7265717565737465640967617465097b226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436763476363530316b6265676464366b646d746d2d32222c2264617461223a7b2261727469666163744964223a2267617465222c22617274696661637454797065223a226a736f6e222c227469746c65223a2267617465222c22616374696f6e73223a5b22616363657074222c2272656a656374225d7d7d0a6e6f64652e73757370656e6465640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f317133787436763476363530316b6265676464366b646d746d2d32222c226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436763476363530316b6265676464366b646d746d2d32227d0a
1	7757854317133826	491303967410696425	1894007401644	7	0	1986010705183398401	0	2	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a22706179222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e7374617274656409706179097b226e6f64654964223a22706179222c22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c22617474656d7074223a307d0a
1	7757854317199362	603515441341257659	1894007401660	8	0	1986010705200350465	0	2	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a22756e646f222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e7374617274656409626f6f6b097b226e6f64654964223a22626f6f6b222c22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c22617474656d7074223a307d0a
1	7757854317223940	603515441341257659	1894007401666	8	2	1986010705200350465	2	4	\N	\N	\N	f	\\x6e6f64652e636f6d706c6574656409626f6f6b097b226e6f64654964223a22626f6f6b222c226f757470757473223a7b22737461747573223a3230302c2268656164657273223a7b22636f6e74656e742d6c656e677468223a223130227d2c22626f6479223a7b2273656174223a377d7d2c226475726174696f6e4d73223a367d0a6e6f64652e737461727465640967617465097b226e6f64654964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c22617474656d7074223a307d0a696e746572727570742e7265717565737465640967617465097b226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436763573653138316772307933326d73716e78762d34222c2264617461223a7b2261727469666163744964223a2267617465222c22617274696661637454797065223a226a736f6e222c227469746c65223a2267617465222c22616374696f6e73223a5b22616363657074222c2272656a656374225d7d7d0a6e6f64652e73757370656e6465640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f317133787436763573653138316772307933326d73716e78762d34222c226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436763573653138316772307933326d73716e78762d34227d0a
1	7757854317338625	121392370335710576	1894007401694	9	0	1986010705235777025	0	1	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a227175657565222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a7e71756575656409097b226b6579223a22227d0a
1	7757854317371395	121392370335710576	1894007401702	9	1	1986010705235777025	1	3	\N	\N	\N	f	\\x7e61646d697474656409097b7d0a6e6f64652e737461727465640967617465097b226e6f64654964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c22617474656d7074223a307d0a696e746572727570742e7265717565737465640967617465097b226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436763676373567313362743570797734747a62672d32222c2264617461223a7b2261727469666163744964223a2267617465222c22617274696661637454797065223a226a736f6e222c227469746c65223a2267617465222c22616374696f6e73223a5b22616363657074222c2272656a656374225d7d7d0a6e6f64652e73757370656e6465640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f317133787436763676373567313362743570797734747a62672d32222c226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436763676373567313362743570797734747a62672d32227d0a
1	7757854317469697	25626721094910163	1894007401726	9	4	1986010705271638529	0	1	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a227175657565222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a7e71756575656409097b226b6579223a22227d0a
1	7757854317563905	721898008800617962	1894007401749	2	4	1986010705046023169	4	0	\N	\N	\N	f	\\x7e766f74650967617465097b226279223a22616e6e222c22616374696f6e223a22616363657074227d0a
1	7757854317592579	697442676587811668	1894007401756	5	8	1986010705168634881	4	3	\N	\N	\N	f	\\x696e746572727570742e7265736f6c7665640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f317133787436763476363530316b6265676464366b646d746d2d32222c226b696e64223a22617070726f76616c222c22726573756d6556616c7565223a7b22616374696f6e223a2272656a656374227d2c227265736f6c7665644279223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d2c22616374696f6e223a2272656a656374222c226465636973696f6e223a2272656a6563746564227d0a6e6f64652e6661696c65640967617465097b226e6f64654964223a2267617465222c226572726f72223a7b22636f6465223a22617070726f76616c5f72656a6563746564222c226d657373616765223a2274686520617070726f76616c207761732072656a6563746564206279206061646d696e60222c2264657461696c73223a7b22726561736f6e223a2272656a6563746564222c22646563696465644279223a2261646d696e222c22666565646261636b223a6e756c6c7d2c22726574727961626c65223a66616c73657d2c22617474656d707473223a317d0a72756e2e6661696c656409097b226572726f72223a7b22636f6465223a22617070726f76616c5f72656a6563746564222c226d657373616765223a2274686520617070726f76616c207761732072656a6563746564206279206061646d696e60222c2264657461696c73223a7b22726561736f6e223a2272656a6563746564222c22646563696465644279223a2261646d696e222c22666565646261636b223a6e756c6c7d2c22726574727961626c65223a66616c73657d2c226475726174696f6e4d73223a3132392c226661696c65644e6f64654964223a2267617465227d0a
1	7757854317629441	588637463718854687	1894007401765	3	4	1986010705082612993	2	1	\N	\N	\N	f	\\x72756e2e70617573656409097b22647261696e506f6c696379223a22696d6d656469617465222c22696e7465727275707465644e6f64654964223a226e6170222c22696e746572727570746564417474656d7074223a317d0a
\.


--
-- Data for Name: nudges; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.nudges (node, kind, tenant, key, salt) FROM stdin;
\.


--
-- Data for Name: queue; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.queue (tenant, run, key, workflow, per_lane, total, stage, lane) FROM stdin;
1	1986010705235777025	1	9	1	\N	2	\\xaf5570f5a1810b7af78caf4bc70a660f
1	1986010705271638529	2	9	1	\N	0	\\xaf5570f5a1810b7af78caf4bc70a660f
\.


--
-- Data for Name: receipts; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.receipts (tenant, created_at, slot, request, reply, event_positions, event_salts) FROM stdin;
1	1894007401380	\\x2ec9507ca4ec13edfa3305426459879c	\\x4e5a8b6925833c94e845673274983145	\\x	{7757854316052481}	{737125532377181329}
1	1894007401400	\\xdf09c6c41e6e459c4ee421214df40b7a	\\x4e5a8b6925833c94e845673274983145	\\x	{7757854316134401}	{657522043187032309}
1	1894007401447	\\xe8c0c52a00280a75d1a311f1e40f40f9	\\x4e5a8b6925833c94e845673274983145	\\x	{7757854316326913}	{13157565928348829}
1	1894007401453	\\x76c16dc61511067a77d562196be32e44	\\x4e5a8b6925833c94e845673274983145	\\x	{7757854316351489}	{341979832849590119}
1	1894007401472	\\x057b5ef4f9434bf1385d0d7bf0977138	\\x12e96446a3cd8629791d5eef6e48b1ef	\\x0000c97b2272756e4964223a2264656661756c742f72756e5f317133787436747a76646e3031353430667a716a6a7a677877222c22737461747573223a2272756e6e696e67222c226576656e747355726c223a222f72756e732f64656661756c747e324672756e5f317133787436747a76646e3031353430667a716a6a7a6778772f6576656e7473222c2273746174757355726c223a222f72756e732f64656661756c747e324672756e5f317133787436747a76646e3031353430667a716a6a7a677877227d	\N	\N
\.


--
-- Data for Name: revisions; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.revisions (tenant, workflow, number, created_at, definition, source) FROM stdin;
1	1	1	1894007401272	\\x7b226964223a226563686f222c226e616d65223a226563686f222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a226f6e6c79222c22747970654964223a22636f72652e6e6f6f70222c226e616d65223a226f6e6c79222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d5d2c226564676573223a5b5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b7b226e616d65223a2276616c7565222c2274797065223a226f626a656374227d5d2c226d65746164617461223a7b22637573746f6d50726f70657274696573223a7b227468726f7567686c696e65223a7b226f757470757473223a7b2276616c7565223a227b7b20696e707574732e76616c7565207d7d227d7d7d7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b22696e70757473223a207b2276616c7565223a20226f626a656374227d2c20227374657073223a207b226f6e6c79223a207b2274797065223a20226e6f6f70227d7d2c20226f757470757473223a207b2276616c7565223a20227b7b20696e707574732e76616c7565207d7d227d7d
1	2	1	1894007401284	\\x7b226964223a22766f7465222c226e616d65223a22766f7465222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c226e616d65223a2267617465222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b22617070726f766572734c697374223a5b22616e6e222c22626f62225d2c227265717569726564417070726f76616c73223a322c22616374696f6e73223a5b22616363657074222c2272656a656374225d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d5d2c226564676573223a5b5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b227374657073223a207b2267617465223a207b2274797065223a2022617070726f76616c222c2022617070726f76657273223a205b22616e6e222c2022626f62225d2c202271756f72756d223a20327d7d7d
1	3	1	1894007401291	\\x7b226964223a226e617073222c226e616d65223a226e617073222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a226e6170222c22747970654964223a22636f72652e64656c6179222c226e616d65223a226e6170222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b226d73223a333630303030307d2c22696e70757473223a7b7d2c2273657474696e6773223a7b22666f7245616368223a7b226974656d73223a5b312c322c335d2c22636f6e63757272656e6379223a337d7d7d5d2c226564676573223a5b5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b227374657073223a207b226e6170223a207b2274797065223a2022736c656570222c2022666f72223a20223168222c2022666f725f65616368223a205b312c20322c20335d2c2022636f6e63757272656e6379223a20337d7d7d
1	4	1	1894007401299	\\x7b226964223a2263616c6c6261636b222c226e616d65223a2263616c6c6261636b222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a2274656c6c222c22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c226e616d65223a2274656c6c222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b2275726c223a22687474703a2f2f3132372e302e302e313a32393432302f74656c6c222c226a736f6e223a227b7b2063616c6c6261636b5f75726c2827706169642729207d7d227d2c22696e70757473223a7b7d2c2273657474696e6773223a7b2274656d706c61746573223a747275657d7d2c7b226964223a2270616964222c22747970654964223a22636f72652e696e74657272757074222c226e616d65223a2270616964222c22706f736974696f6e223a7b2278223a302c2279223a3132307d2c22636f6e666967223a7b226b696e64223a2265787465726e616c2d6576656e74222c2264617461223a7b226576656e7454797065223a2270616964222c22636f7272656c6174696f6e223a7b7d7d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d5d2c226564676573223a5b7b226964223a226531222c22736f757263654e6f64654964223a2274656c6c222c227461726765744e6f64654964223a2270616964227d5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b227374657073223a207b2274656c6c223a207b2274797065223a202268747470222c202275726c223a2022687474703a2f2f3132372e302e302e313a32393432302f74656c6c222c20226a736f6e223a20227b7b2063616c6c6261636b5f75726c2827706169642729207d7d227d2c202270616964223a207b2274797065223a2022776169745f666f725f6576656e74222c20226166746572223a202274656c6c227d7d7d
1	5	1	1894007401307	\\x7b226964223a226368696c64222c226e616d65223a226368696c64222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c226e616d65223a2267617465222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b22616374696f6e73223a5b22616363657074222c2272656a656374225d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d5d2c226564676573223a5b5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b22637573746f6d50726f70657274696573223a7b227468726f7567686c696e65223a7b226f757470757473223a7b22616374696f6e223a227b7b2073746570732e676174652e616374696f6e207d7d227d7d7d7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b227374657073223a207b2267617465223a207b2274797065223a2022617070726f76616c227d7d2c20226f757470757473223a207b22616374696f6e223a20227b7b2073746570732e676174652e616374696f6e207d7d227d7d
1	6	1	1894007401315	\\x7b226964223a22706172656e74222c226e616d65223a22706172656e74222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a2263616c6c222c22747970654964223a22636f72652e737562576f726b666c6f77222c226e616d65223a2263616c6c222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b22776f726b666c6f774964223a226368696c64227d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d5d2c226564676573223a5b5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b227374657073223a207b2263616c6c223a207b2274797065223a2022776f726b666c6f77222c2022776f726b666c6f77223a20226368696c64227d7d7d
1	7	1	1894007401324	\\x7b226964223a22706179222c226e616d65223a22706179222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a22706179222c22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c226e616d65223a22706179222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b2275726c223a22687474703a2f2f3132372e302e302e313a32393432302f706179222c226a736f6e223a7b226b6579223a227b7b20736563726574732e4b4559207d7d227d2c2274696d656f75744d73223a38363430303030307d2c22696e70757473223a7b7d2c2273657474696e6773223a7b2274656d706c61746573223a747275657d7d5d2c226564676573223a5b5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b227374657073223a207b22706179223a207b2274797065223a202268747470222c202275726c223a2022687474703a2f2f3132372e302e302e313a32393432302f706179222c20226a736f6e223a207b226b6579223a20227b7b20736563726574732e4b4559207d7d227d2c202274696d656f7574223a20223164227d7d7d
1	8	1	1894007401332	\\x7b226964223a22756e646f222c226e616d65223a22756e646f222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a22626f6f6b222c22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c226e616d65223a22626f6f6b222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b2275726c223a22687474703a2f2f3132372e302e302e313a32393432302f626f6f6b222c226a736f6e223a7b2273656174223a377d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b22636f6d70656e73617465223a7b22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c226e616d65223a22636f6d70656e73617465222c22636f6e666967223a7b2275726c223a22687474703a2f2f3132372e302e302e313a32393432302f756e646f222c226a736f6e223a227b7b2073746570732e626f6f6b2e626f6479207d7d227d2c2273657474696e6773223a7b2274656d706c61746573223a747275657d7d7d7d2c7b226964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c226e616d65223a2267617465222c22706f736974696f6e223a7b2278223a302c2279223a3132307d2c22636f6e666967223a7b22616374696f6e73223a5b22616363657074222c2272656a656374225d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d5d2c226564676573223a5b7b226964223a226531222c22736f757263654e6f64654964223a22626f6f6b222c227461726765744e6f64654964223a2267617465227d5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b7d2c2273657474696e6773223a7b2274696d656f7574223a302c22636f6d70656e736174696f6e223a7b227472696767657273223a5b226e6f64652d6661696c757265222c2272756e2d63616e63656c222c226361702d627265616368225d7d7d7d	\\x7b227374657073223a207b22626f6f6b223a207b2274797065223a202268747470222c202275726c223a2022687474703a2f2f3132372e302e302e313a32393432302f626f6f6b222c20226a736f6e223a207b2273656174223a20377d2c2022636f6d70656e73617465223a207b2274797065223a202268747470222c202275726c223a2022687474703a2f2f3132372e302e302e313a32393432302f756e646f222c20226a736f6e223a20227b7b2073746570732e626f6f6b2e626f6479207d7d227d7d2c202267617465223a207b2274797065223a2022617070726f76616c222c20226166746572223a2022626f6f6b227d7d7d
1	9	1	1894007401341	\\x7b226964223a227175657565222c226e616d65223a227175657565222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c226e616d65223a2267617465222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b22616374696f6e73223a5b22616363657074222c2272656a656374225d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d5d2c226564676573223a5b5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b22637573746f6d50726f70657274696573223a7b227468726f7567686c696e65223a7b22636f6e63757272656e6379223a317d7d7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b22636f6e63757272656e6379223a20312c20227374657073223a207b2267617465223a207b2274797065223a2022617070726f76616c227d7d7d
1	10	1	1894007401353	\\x7b226964223a22747269676765726564222c226e616d65223a22747269676765726564222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a22736179222c22747970654964223a22636f72652e6964656e74697479222c226e616d65223a22736179222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b2276616c756573223a7b226279223a227b7b20696e707574732e6279207d7d227d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b2274656d706c61746573223a747275657d7d5d2c226564676573223a5b5d2c227472696767657273223a5b7b226964223a226461696c79222c2274797065223a227363686564756c65222c22636f6e666967223a7b2263726f6e223a2230203130202a202a202a222c22696e70757473223a7b226279223a226461696c79227d7d7d2c7b226964223a22726566756e64222c2274797065223a226576656e74222c22636f6e666967223a7b22736f75726365223a2273686f70222c227479706573223a22636f6d2e73686f702e726566756e646564222c22696e70757473223a7b226279223a22726566756e64227d7d7d2c7b226964223a22686f6f6b222c2274797065223a22776562686f6f6b222c22636f6e666967223a7b22766572696679223a7b22736368656d65223a22686d6163222c22736563726574223a224b4559222c22686561646572223a22782d6d6163227d2c22646564757065223a22747269676765722e626f6479222c22696e70757473223a7b226279223a22686f6f6b227d7d7d5d2c227661726961626c6573223a5b7b226e616d65223a226279222c2274797065223a22737472696e67227d5d2c226d65746164617461223a7b7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b22696e70757473223a207b226279223a2022737472696e67227d2c20227472696767657273223a207b226461696c79223a207b2274797065223a20227363686564756c65222c202263726f6e223a202230203130202a202a202a222c2022696e70757473223a207b226279223a20226461696c79227d7d2c2022726566756e64223a207b2274797065223a20226576656e74222c2022736f75726365223a202273686f70222c20227479706573223a2022636f6d2e73686f702e726566756e646564222c2022696e70757473223a207b226279223a2022726566756e64227d7d2c2022686f6f6b223a207b2274797065223a2022776562686f6f6b222c2022766572696679223a207b22736368656d65223a2022686d6163222c2022736563726574223a20224b4559222c2022686561646572223a2022782d6d6163227d2c2022646564757065223a2022747269676765722e626f6479222c2022696e70757473223a207b226279223a2022686f6f6b227d7d7d2c20227374657073223a207b22736179223a207b2274797065223a2022736574222c202276616c756573223a207b226279223a20227b7b20696e707574732e6279207d7d227d7d7d7d
1	2	2	1894007401785	\\x7b226964223a22766f7465222c226e616d65223a22766f7465222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a226c61746572222c22747970654964223a22636f72652e6661696c222c226e616d65223a226c61746572222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d5d2c226564676573223a5b5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b227374657073223a207b226c61746572223a207b2274797065223a20226661696c227d7d7d
\.


--
-- Data for Name: run_tags; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.run_tags (tenant, run, tag) FROM stdin;
1	1986010705001108481	\\xd1c71ee448dde774e93e5b23a4d471c4
\.


--
-- Data for Name: runs; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.runs (tenant, key, salt, workflow, revision, version, next_sequence, node, wake_at, ended_at, calling, status, scope, call_numbers, call_nodes, delivery) FROM stdin;
1	1986010705001108481	184665167868445628	1	1	1	4	1	\N	1894007401472	f	completed	\N	\N	\N	\N
1	1986010705031386881	935295332262652945	10	1	1	4	1	\N	1894007401496	f	completed	\N	\N	\N	\\x89b3ad97a1b5bdc61e5d8d756ec2cfb1
1	1986010705065895425	192177945983054645	3	1	1	2	1	1894011001531	\N	f	running	\N	\N	\N	\N
1	1986010705099392769	1100347073945203954	4	1	2	6	1	\N	\N	f	waiting-external	\N	\N	\N	\N
1	1986010705134233857	9572924292288550	6	1	2	3	1	\N	\N	f	running	\N	\N	\N	\N
1	1986010705141625089	16569392055680765	5	1	2	4	1	\N	\N	f	waiting-approval	\N	\N	\N	\N
1	1986010705183398401	491303967410696425	7	1	1	2	1	\N	\N	t	running	\N	\N	\N	\N
1	1986010705200350465	603515441341257659	8	1	2	6	1	\N	\N	f	waiting-approval	\N	\N	\N	\N
1	1986010705235777025	121392370335710576	9	1	3	4	1	\N	\N	f	waiting-approval	\N	\N	\N	\N
1	1986010705271638529	25626721094910163	9	1	1	1	1	\N	\N	f	pending	\N	\N	\N	\N
1	1986010705046023169	721898008800617962	2	1	2	4	1	\N	\N	f	waiting-approval	\N	\N	\N	\N
1	1986010705168634881	697442676587811668	5	1	2	7	1	\N	1894007401756	f	failed	\N	\N	\N	\N
1	1986010705082612993	588637463718854687	3	1	2	3	1	\N	\N	f	paused	\N	\N	\N	\N
\.


--
-- Data for Name: secrets; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.secrets (tenant, name, updated_at, sealed) FROM stdin;
1	KEY	1894007401264	\\xfb2f24a1790ee9226851a0c036fe852bac5bf83b0c38567857c9a9c32eabb12a07a3c7afc9f81ce12da3e29e34d4ab1326062e5c7a73708ae9d2df684104b97ba06da3fac62037f43d4dda2d4a4c5d2d64581c04
\.


--
-- Data for Name: subscriptions; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.subscriptions (tenant, key, salt, feed, source, revision, ended_at, owner, identity, terms) FROM stdin;
1	1986010704893793195	618595522581365523	1	11	2	\N	acme	\\xe9caeee905864506a675c14867df6226	\\x7b2273656c6563746f72223a7b22656570223a7b227479706573223a5b22636f6d2e73686f702e70616964225d2c2266696c746572223a6e756c6c7d7d2c2275726c223a22687474703a2f2f3132372e302e302e313a32393432302f696e222c22737461747573223a22706175736564222c22726561736f6e223a6e756c6c2c22637265617465645f6174223a22323033302d30312d30375430393a31303a30312e3336355a222c226c65617365223a7b22657870697265735f6174223a22323033302d30322d30365430393a31303a30312e3336395a222c227761726e5f6174223a22323033302d30322d30335430393a31303a30312e3336395a227d2c2273656372657473223a7b2263757272656e74223a22436c4e34656868354278434e5671795363525a42737746754a72314d6c6c6d71456453396b696c4b6154724339336f54365559696477504a77394b514664626c534d6a70646e717432505938567a63436d334747627462357761715361586743717533446e574f47645a4f797673517633372b6c2b6f7979222c2270726576696f7573223a6e756c6c7d2c226d65746164617461223a6e756c6c2c2274696572223a6e756c6c2c2270726f6f6673223a6e756c6c2c226f726465726564223a66616c73652c22726174655f6c696d6974223a6e756c6c2c22726573756d6573223a302c22736b69705f746f223a307d
\.


--
-- Data for Name: tenants; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.tenants (key, name) FROM stdin;
1	default
\.


--
-- Data for Name: triggers; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.triggers (tenant, workflow, key, revision, source, mark, due_at, node, name, terms) FROM stdin;
1	10	1	1	\N	1894010400000	1894010400000	1	daily	\\xaeb50604657b959413db7f9c373d82cc
1	10	2	1	11	7757854316351489	\N	1	refund	\\x9a358ab323787af8363d09a2c185bb2a
\.


--
-- Data for Name: workflows; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.workflows (tenant, entity, current, latest, updated_at) FROM stdin;
1	1	1	1	1894007401272
1	3	1	1	1894007401291
1	4	1	1	1894007401299
1	5	1	1	1894007401307
1	6	1	1	1894007401315
1	7	1	1	1894007401324
1	8	1	1	1894007401332
1	9	1	1	1894007401341
1	10	1	1	1894007401353
1	2	2	2	1894007401785
\.


--
-- Data for Name: writers; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.writers (id, batch, seen_at) FROM stdin;
-1	0	2026-12-30 10:52:07.199583+00
1	50	2026-12-30 10:52:07.786331+00
\.


--
-- Name: api_keys_key_seq; Type: SEQUENCE SET; Schema: throughline; Owner: -
--

SELECT pg_catalog.setval('throughline.api_keys_key_seq', 5, true);


--
-- Name: attempts_key_seq; Type: SEQUENCE SET; Schema: throughline; Owner: -
--

SELECT pg_catalog.setval('throughline.attempts_key_seq', 2, true);


--
-- Name: deliveries_key_seq; Type: SEQUENCE SET; Schema: throughline; Owner: -
--

SELECT pg_catalog.setval('throughline.deliveries_key_seq', 1, true);


--
-- Name: entities_key_seq; Type: SEQUENCE SET; Schema: throughline; Owner: -
--

SELECT pg_catalog.setval('throughline.entities_key_seq', 11, true);


--
-- Name: node_ids; Type: SEQUENCE SET; Schema: throughline; Owner: -
--

SELECT pg_catalog.setval('throughline.node_ids', 1, true);


--
-- Name: queue_key_seq; Type: SEQUENCE SET; Schema: throughline; Owner: -
--

SELECT pg_catalog.setval('throughline.queue_key_seq', 2, true);


--
-- Name: tenants_key_seq; Type: SEQUENCE SET; Schema: throughline; Owner: -
--

SELECT pg_catalog.setval('throughline.tenants_key_seq', 1, true);


--
-- Name: triggers_key_seq; Type: SEQUENCE SET; Schema: throughline; Owner: -
--

SELECT pg_catalog.setval('throughline.triggers_key_seq', 2, true);


--
-- Name: api_keys api_keys_hash_key; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.api_keys
    ADD CONSTRAINT api_keys_hash_key UNIQUE (hash);


--
-- Name: api_keys api_keys_id_key; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.api_keys
    ADD CONSTRAINT api_keys_id_key UNIQUE (id);


--
-- Name: api_keys api_keys_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (tenant, key);


--
-- Name: attempts attempts_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (tenant, subscription, key);


--
-- Name: deliveries deliveries_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (tenant, subscription, key);


--
-- Name: entities entities_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.entities
    ADD CONSTRAINT entities_pkey PRIMARY KEY (tenant, key);


--
-- Name: entities entities_tenant_name_key; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.entities
    ADD CONSTRAINT entities_tenant_name_key UNIQUE (tenant, name);


--
-- Name: entity_settings entity_settings_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.entity_settings
    ADD CONSTRAINT entity_settings_pkey PRIMARY KEY (tenant, entity);


--
-- Name: gaps gaps_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.gaps
    ADD CONSTRAINT gaps_pkey PRIMARY KEY (tenant, subscription, reason, cursor);


--
-- Name: heads heads_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.heads
    ADD CONSTRAINT heads_pkey PRIMARY KEY (tenant);


--
-- Name: inheritances inheritances_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.inheritances
    ADD CONSTRAINT inheritances_pkey PRIMARY KEY (tenant, run);


--
-- Name: lanes lanes_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.lanes
    ADD CONSTRAINT lanes_pkey PRIMARY KEY (tenant, subscription);


--
-- Name: log log_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.log
    ADD CONSTRAINT log_pkey PRIMARY KEY (tenant, "position");


--
-- Name: nodes nodes_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.nodes
    ADD CONSTRAINT nodes_pkey PRIMARY KEY (id);


--
-- Name: queue queue_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.queue
    ADD CONSTRAINT queue_pkey PRIMARY KEY (tenant, run);


--
-- Name: receipts receipts_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (tenant, slot);


--
-- Name: revisions revisions_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.revisions
    ADD CONSTRAINT revisions_pkey PRIMARY KEY (tenant, workflow, number);


--
-- Name: run_tags run_tags_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.run_tags
    ADD CONSTRAINT run_tags_pkey PRIMARY KEY (tenant, tag, run);


--
-- Name: runs runs_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (tenant, key);


--
-- Name: secrets secrets_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.secrets
    ADD CONSTRAINT secrets_pkey PRIMARY KEY (tenant, name);


--
-- Name: subscriptions subscriptions_key_key; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.subscriptions
    ADD CONSTRAINT subscriptions_key_key UNIQUE (key);


--
-- Name: subscriptions subscriptions_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.subscriptions
    ADD CONSTRAINT subscriptions_pkey PRIMARY KEY (tenant, key);


--
-- Name: tenants tenants_name_key; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.tenants
    ADD CONSTRAINT tenants_name_key UNIQUE (name);


--
-- Name: tenants tenants_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.tenants
    ADD CONSTRAINT tenants_pkey PRIMARY KEY (key);


--
-- Name: triggers triggers_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.triggers
    ADD CONSTRAINT triggers_pkey PRIMARY KEY (tenant, workflow, name);


--
-- Name: workflows workflows_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.workflows
    ADD CONSTRAINT workflows_pkey PRIMARY KEY (tenant, entity);


--
-- Name: writers writers_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.writers
    ADD CONSTRAINT writers_pkey PRIMARY KEY (id);


--
-- Name: api_keys_by_name; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX api_keys_by_name ON throughline.api_keys USING btree (tenant, name, key);


--
-- Name: attempts_by_age; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX attempts_by_age ON throughline.attempts USING btree ("time");


--
-- Name: attempts_by_event; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX attempts_by_event ON throughline.attempts USING btree (tenant, subscription, "position");


--
-- Name: attempts_unsuccessful; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX attempts_unsuccessful ON throughline.attempts USING btree (tenant, subscription, verdict, key) WHERE (verdict <> 'delivered'::text);


--
-- Name: deliveries_by_due; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX deliveries_by_due ON throughline.deliveries USING btree (tenant, subscription, due, key);


--
-- Name: log_by_run; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX log_by_run ON throughline.log USING btree (tenant, run, "position") WHERE (run IS NOT NULL);


--
-- Name: log_by_source; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX log_by_source ON throughline.log USING btree (tenant, source, "position");


--
-- Name: log_of_chat; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX log_of_chat ON throughline.log USING btree (tenant, source, "position") WHERE chat;


--
-- Name: log_published; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX log_published ON throughline.log USING btree (tenant, "position") WHERE (run IS NULL);


--
-- Name: queue_admitted; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX queue_admitted ON throughline.queue USING btree (tenant, workflow) WHERE (stage = 2);


--
-- Name: queue_for_lane; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX queue_for_lane ON throughline.queue USING btree (tenant, workflow, lane, key) WHERE (stage = 0);


--
-- Name: queue_for_total; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX queue_for_total ON throughline.queue USING btree (tenant, workflow, key) WHERE (stage = 1);


--
-- Name: queue_past_lane; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX queue_past_lane ON throughline.queue USING btree (tenant, workflow, lane) WHERE (stage > 0);


--
-- Name: receipts_by_age; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX receipts_by_age ON throughline.receipts USING btree (created_at);


--
-- Name: run_tags_by_run; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX run_tags_by_run ON throughline.run_tags USING btree (tenant, run);


--
-- Name: runs_by_delivery; Type: INDEX; Schema: throughline; Owner: -
--

CREATE UNIQUE INDEX runs_by_delivery ON throughline.runs USING btree (tenant, delivery) WHERE (delivery IS NOT NULL);


--
-- Name: runs_by_end; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX runs_by_end ON throughline.runs USING btree (ended_at) WHERE (ended_at IS NOT NULL);


--
-- Name: runs_by_scope; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX runs_by_scope ON throughline.runs USING btree (tenant, scope, key) WHERE ((scope IS NOT NULL) AND (ended_at IS NULL));


--
-- Name: runs_by_status; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX runs_by_status ON throughline.runs USING btree (tenant, status, key) WHERE (status <> 'completed'::text);


--
-- Name: runs_by_timer; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX runs_by_timer ON throughline.runs USING btree (wake_at, key) WHERE (wake_at IS NOT NULL);


--
-- Name: runs_by_workflow; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX runs_by_workflow ON throughline.runs USING btree (tenant, workflow, key);


--
-- Name: runs_calling; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX runs_calling ON throughline.runs USING btree (key) WHERE calling;


--
-- Name: subscriptions_by_end; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX subscriptions_by_end ON throughline.subscriptions USING btree (ended_at) WHERE (ended_at IS NOT NULL);


--
-- Name: subscriptions_by_identity; Type: INDEX; Schema: throughline; Owner: -
--

CREATE UNIQUE INDEX subscriptions_by_identity ON throughline.subscriptions USING btree (tenant, identity) WHERE ((identity IS NOT NULL) AND (ended_at IS NULL));


--
-- Name: subscriptions_by_owner; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX subscriptions_by_owner ON throughline.subscriptions USING btree (tenant, owner, key);


--
-- Name: subscriptions_by_source; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX subscriptions_by_source ON throughline.subscriptions USING btree (feed, source) WHERE (ended_at IS NULL);


--
-- Name: triggers_by_due; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX triggers_by_due ON throughline.triggers USING btree (due_at, key) WHERE (due_at IS NOT NULL);


--
-- Name: triggers_idle; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX triggers_idle ON throughline.triggers USING btree (tenant, source) WHERE (due_at IS NULL);


--
-- PostgreSQL database dump complete
--


