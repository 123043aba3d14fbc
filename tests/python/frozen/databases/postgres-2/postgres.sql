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
-- Name: abandon(throughline.subscriptions, bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.abandon(s throughline.subscriptions, at bigint, through bigint, missed jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    l lanes;
    accounted_to bigint;
    kept jsonb;
BEGIN
    UPDATE lanes SET abandoned_to = greatest(abandoned_to, through) WHERE tenant = s.tenant AND subscription = s.key
    RETURNING * INTO l;
    accounted_to := greatest(l.cursor, (SELECT floor FROM heads WHERE tenant = s.feed));
    WITH dropped AS (DELETE FROM deliveries WHERE tenant = s.tenant AND subscription = s.key RETURNING *)
    SELECT jsonb_agg(e) INTO kept FROM (
        SELECT e FROM jsonb_array_elements(missed->'events') e
        WHERE (e->'position')::bigint > accounted_to OR strpos(l.unanswered, e->>'id') > 0
        UNION ALL
        SELECT to_jsonb(d) FROM dropped d WHERE NOT redelivery
    ) events;
    PERFORM list_missed(s, at, missed->>'reason', (missed->'cursor')::bigint, kept);
END $$;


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
    delivery bytea,
    log_bytes bigint DEFAULT 0 NOT NULL,
    deferred_queue bigint,
    deferred_since bigint,
    deferred_bytes bigint,
    root bigint,
    descendants bigint DEFAULT 0 NOT NULL
)
WITH (fillfactor='80', autovacuum_vacuum_scale_factor='0.02');


--
-- Name: abandoned_runs(bigint, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.abandoned_runs(this_node bigint, after bigint, max_count bigint) RETURNS SETOF throughline.runs
    LANGUAGE plpgsql STABLE
    SET search_path TO 'throughline'
    SET enable_seqscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    live bigint[] := this_node || ARRAY(SELECT id FROM live_nodes);
    holder bigint := -1;
BEGIN
    LOOP
        SELECT node INTO holder FROM runs WHERE calling AND node > holder ORDER BY node LIMIT 1;
        EXIT WHEN NOT FOUND;
        CONTINUE WHEN holder = ANY (live);
        RETURN QUERY SELECT * FROM runs WHERE calling AND (node, key) > (holder, after) AND node <= holder
        ORDER BY node, key LIMIT max_count;
    END LOOP;
    RETURN QUERY SELECT * FROM runs
    WHERE calling AND call_nodes IS NOT NULL AND key > after AND node + 0 = ANY (live) AND NOT call_nodes <@ live
    ORDER BY key LIMIT max_count;
END $$;


--
-- Name: active_in_scope(bigint, bytea); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.active_in_scope(t bigint, wanted bytea) RETURNS text
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN (SELECT format('scope %s %s', key, salt) FROM runs
            WHERE tenant = t AND scope = wanted AND ended_at IS NULL ORDER BY key LIMIT 1);
END $$;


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
-- Name: add_deliveries(throughline.subscriptions, throughline.deliveries[]); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.add_deliveries(s throughline.subscriptions, added throughline.deliveries[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    d deliveries;
    pending tid[];
BEGIN
    FOREACH d IN ARRAY added LOOP
        IF d.redelivery THEN
            pending := delivery_rows_of_event(s.tenant, s.key, d.position, true);
            IF pending <> '{}' THEN
                UPDATE deliveries SET due = least(due, d.due) WHERE ctid = ANY (pending);
                CONTINUE WHEN FOUND;
            END IF;
        END IF;
        INSERT INTO deliveries (tenant, subscription, position, salt, attempts, due, redelivery)
        VALUES (s.tenant, s.key, d.position, d.salt, d.attempts, d.due, d.redelivery);
    END LOOP;
END $$;


--
-- Name: add_gaps(bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.add_gaps(at bigint, added jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    n gaps;
BEGIN
    FOR n IN SELECT * FROM jsonb_populate_recordset(NULL::gaps, added) LOOP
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
-- Name: admit_descendants(bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.admit_descendants(t bigint, c jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    added record;
BEGIN
    FOR added IN
        SELECT root_for(t, ancestor) AS root, sum(count) AS count, min(max_count) AS max_count
        FROM jsonb_to_recordset(c->'descendants') AS _ (ancestor bigint, count bigint, max_count bigint) GROUP BY 1
    LOOP
        CONTINUE WHEN added.count
            + coalesce((SELECT descendants FROM runs WHERE tenant = t AND key = added.root), 0) <= added.max_count;
        -- A change that is sent twice has already counted its children, and is merely stale.
        RETURN CASE WHEN are_as_expected(t, coalesce(c->'runs', jsonb_build_array(c))) THEN 'descendants' ELSE 'stale' END;
    END LOOP;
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
-- Name: advance_index(bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.advance_index(t bigint, c jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    index_id bytea := (c->>'index')::bytea;
    began bigint := c->'from';
    moved bigint := c->'to';
    room bigint := c->'max_watches';
    e indexed_events;
    woken bigint;
BEGIN
    PERFORM FROM event_indexes WHERE id = index_id AND tenant = t
        AND (mark = began OR gap_mark = began AND gap_mark < gap_end);
    IF NOT FOUND THEN
        RETURN 'stale';
    END IF;
    FOR e IN SELECT * FROM jsonb_populate_recordset(NULL::indexed_events, c->'events') LOOP
        INSERT INTO indexed_events VALUES (index_id, e.digest, e.position, e.salt, e.bytes, t)
        ON CONFLICT DO NOTHING;
        UPDATE watches SET is_due = true WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM watches WHERE NOT is_due AND event_index = index_id AND digest = e.digest
                AND mark < e.position ORDER BY mark LIMIT room));
        GET DIAGNOSTICS woken = ROW_COUNT;
        room := room - woken;
        IF room = 0 THEN
            RETURN NULL;
        END IF;
    END LOOP;
    UPDATE event_indexes SET mark = moved, is_due = gap_mark < gap_end OR first_position(t, source, moved) IS NOT NULL
    WHERE id = index_id AND mark = began;
    IF NOT FOUND THEN
        UPDATE event_indexes SET gap_mark = moved, is_due = moved < gap_end OR first_position(t, source, mark) IS NOT NULL
        WHERE id = index_id;
    END IF;
    RETURN NULL;
END $$;


--
-- Name: advance_trigger(bigint, bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.advance_trigger(t bigint, at bigint, this_node bigint, advance jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    moved bigint := advance->'to';
BEGIN
    IF NOT can_advance(t, advance) THEN
        RETURN 'stale';
    END IF;
    UPDATE triggers g SET mark = moved, node = this_node, due_at = CASE
        WHEN source IS NULL THEN moved
        WHEN moved < (SELECT pruned_position FROM entities WHERE tenant = t AND key = g.source) THEN at
        WHEN source = 0 AND moved < (SELECT published_position FROM heads WHERE tenant = t) THEN at
        WHEN source = 0 THEN (SELECT at FROM log WHERE tenant = t AND run IS NULL AND position > moved
                              ORDER BY position LIMIT 1)
        ELSE (SELECT at FROM log l WHERE tenant = t AND (l.source, position) > (g.source, moved) AND l.source <= g.source
              AND events > 0 ORDER BY l.source, position LIMIT 1)
    END
    WHERE tenant = t AND workflow = (advance->'workflow')::bigint AND key = (advance->'key')::bigint;
    RETURN NULL;
END $$;


--
-- Name: advance_writer(bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.advance_writer(this_node bigint, batch_number bigint) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'throughline'
    AS $$
BEGIN
    INSERT INTO writers AS w VALUES (this_node, batch_number)
    ON CONFLICT (id) DO UPDATE SET batch = batch_number, seen_at = now() WHERE w.batch < batch_number;
    RETURN FOUND;
END $$;


--
-- Name: apply_batch(bigint, bigint, bigint[], jsonb, bytea[]); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.apply_batch(this_node bigint, batch_number bigint, tenant_keys bigint[], changes jsonb, texts bytea[], OUT conflicts text[], OUT positions bigint[], OUT salts bigint[], OUT follows bigint[], OUT sources bigint[], OUT source_seqs bigint[], OUT any_trigger_due boolean, OUT any_index_due boolean) RETURNS record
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
    -- Where each entry's text is in `texts`, so that it is not copied before it is stored.
    text_numbers integer[] := '{}';
    base integer := 0;
    next_base integer := 0;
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
    has_published boolean := false;
    notification text := this_node;
BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    IF NOT advance_writer(this_node, batch_number) THEN
        RAISE 'this batch was called off';
    END IF;
    SELECT array_agg(position ORDER BY tenant) INTO tenant_heads
    FROM (SELECT * FROM heads WHERE tenant = ANY (tenant_keys) ORDER BY tenant FOR UPDATE) locked;
    old_heads := tenant_heads;
    conflicts := '{}'; positions := '{}'; salts := '{}'; follows := '{}'; sources := '{}'; source_seqs := '{}';

    -- Applies each change, and gives its entries their positions.
    FOR c IN SELECT value FROM jsonb_array_elements(changes) LOOP
        t := c->'tenant';
        at := c->'time';
        feed := coalesce((c->'feed')::bigint, t);
        base := next_base;
        next_base := base + (c->'texts')::integer;
        conflict := NULL;
        IF c ? 'receipt' THEN
            receipt := jsonb_populate_record(NULL::receipts, c->'receipt');
            SELECT 'receipt' INTO conflict FROM receipts WHERE tenant = t AND slot = receipt.slot;
        END IF;
        IF conflict IS NULL AND c ? 'descendants' THEN
            conflict := admit_descendants(t, c);
        END IF;
        IF conflict IS NULL THEN
            CASE c->>'kind'
                WHEN 'run' THEN conflict := write_run(t, at, this_node, c, texts, base);
                WHEN 'multi' THEN conflict := write_multi(t, at, this_node, c, texts, base);
                WHEN 'publish' THEN conflict := admit_events(feed, c);
                WHEN 'deliveries' THEN conflict := write_delivery_state(t, at, this_node, c);
                WHEN 'outcomes' THEN conflict := write_outcomes(t, at, c);
                WHEN 'advance_trigger' THEN conflict := advance_trigger(t, at, this_node, c->'advance');
                WHEN 'advance_index' THEN conflict := advance_index(t, c);
                WHEN 'prune_feed' THEN conflict := prune_feed(t, at, c);
                WHEN 'erase' THEN conflict := erase_run(t, c, texts, base);
                WHEN 'file_chunk' THEN conflict := write_file_chunk(t, at, c, texts, base);
                WHEN 'statements' THEN conflict := execute_statements(c->'statements');
            END CASE;
        END IF;
        conflicts := array_append(conflicts, conflict);
        CONTINUE WHEN conflict IS NOT NULL;

        changed_catalog := changed_catalog OR c ? 'changes_catalog';
        IF c ? 'descendants' THEN
            PERFORM count_descendants(t, c->'descendants');
        END IF;
        IF c ? 'queue' THEN
            PERFORM write_queue(t, at, this_node, c->'queue');
        END IF;
        first_entry := cardinality(positions) + 1;
        h := array_position(tenant_keys, feed);
        -- Extracted once, since `->` copies the whole array.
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
            text_numbers := array_append(text_numbers, base + (e->'text')::integer);
            IF entry.source IS NULL THEN
                has_published := true;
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

    -- Writes what the whole batch has collected, and notifies the other nodes.
    INSERT INTO log
    SELECT l.tenant, l.position, l.salt, l.time, l.source, l.source_seq, l.run, l.sequence, l.events, l.audience_tenant,
           l.addressee, l.audience_name, l.chat, texts[text_numbers[l.ordinality]]
    FROM unnest(entries) WITH ORDINALITY l;
    any_trigger_due := EXISTS (SELECT FROM triggers WHERE tenant = ANY (tenant_keys) AND due_at IS NULL);
    IF any_trigger_due THEN
        any_trigger_due := mark_triggers_due(this_node, entries);
    END IF;
    any_index_due := CASE WHEN has_published THEN mark_indexes_due(entries) ELSE false END;
    -- Each counter is written once, since every update leaves a dead row version that later lookups
    -- must pass.
    FOR i IN 1 .. cardinality(source_keys) LOOP
        UPDATE entities SET next_seq = next_seqs[i] WHERE tenant = source_tenants[i] AND key = source_keys[i];
    END LOOP;
    FOR i IN 1 .. cardinality(tenant_keys) LOOP
        CONTINUE WHEN tenant_heads[i] = old_heads[i];
        UPDATE heads SET position = tenant_heads[i] WHERE tenant = tenant_keys[i];
        -- A notification has under 8,000 bytes. Polling covers the tenants that do not fit.
        IF length(notification) < 7000 THEN
            notification := format('%s %s:%s', notification, tenant_keys[i], tenant_heads[i]);
        END IF;
    END LOOP;
    IF cardinality(logged) > 0 THEN
        BEGIN
            INSERT INTO attempts (tenant, subscription, position, salt, number, time, millis,
                                  status_code, run, event_type, redelivery, verdict, error_class, response_body)
            SELECT tenant, subscription, position, salt, number, time, millis,
                   status_code, run, event_type, redelivery, verdict, error_class, response_body
            FROM unnest(logged);
        EXCEPTION WHEN OTHERS THEN
            RAISE WARNING 'the delivery log is missing % attempts: %', cardinality(logged), SQLERRM;
        END;
    END IF;
    IF changed_catalog THEN
        UPDATE catalog SET version = version + 1;
    END IF;
    IF EXISTS (SELECT FROM live_nodes WHERE id <> this_node) THEN
        IF changes @? '$[*].nudges' THEN
            notification := notification || ' nudge';
        END IF;
        IF notification <> this_node::text THEN
            PERFORM pg_notify('throughline', notification);
        END IF;
    END IF;
END $_$;


--
-- Name: are_as_expected(bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.are_as_expected(t bigint, parts jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    part jsonb;
BEGIN
    FOR part IN SELECT value FROM jsonb_array_elements(parts) LOOP
        IF (part->'run'->'version')::bigint
            <> coalesce((SELECT version FROM runs WHERE tenant = t AND key = (part->'run'->'key')::bigint), 0)
            OR (part ? 'charge' AND NOT has_room(t, part->'charge'))
        THEN
            RETURN false;
        END IF;
    END LOOP;
    RETURN true;
END $$;


--
-- Name: attach_files(bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.attach_files(t bigint, run_key bigint, ids jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: can_advance(bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.can_advance(t bigint, advance jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM triggers
        WHERE tenant = t AND workflow = (advance->'workflow')::bigint AND key = (advance->'key')::bigint
          AND revision = (advance->'revision')::bigint AND mark = (advance->'from')::bigint
    );
END $$;


--
-- Name: charge_account(bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.charge_account(t bigint, run_key bigint, charge jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    max_count CONSTANT bigint := 1::bigint << 61;
BEGIN
    INSERT INTO account_runs VALUES (t, run_key, (charge->'account')::bigint) ON CONFLICT DO NOTHING;
    INSERT INTO accounts AS held
    SELECT t, (charge->'account')::bigint, (added->0)::bigint, (added->1)::bigint, (added->2)::bigint
    FROM jsonb_extract_path(charge, 'amounts') added WHERE added <> '[0, 0, 0]'
    ON CONFLICT (tenant, key) DO UPDATE
    SET tokens = least(held.tokens + excluded.tokens, max_count), retries = least(held.retries + excluded.retries, max_count),
        steps = least(held.steps + excluded.steps, max_count);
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
-- Name: claim_lanes(bigint[], bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.claim_lanes(schema_id bigint[], this_node bigint, max_count bigint) RETURNS SETOF throughline.nudges
    LANGUAGE plpgsql
    SET search_path TO 'throughline'
    AS $$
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


--
-- Name: commit_batch(bigint, bigint, bigint[], jsonb, bytea[], bigint[], text[], bigint[], bigint[], bigint[], bigint[], bigint[], boolean, boolean); Type: PROCEDURE; Schema: throughline; Owner: -
--

CREATE PROCEDURE throughline.commit_batch(IN this_node bigint, IN batch_number bigint, IN tenant_keys bigint[], IN changes jsonb, IN texts bytea[] DEFAULT NULL::bytea[], IN schema_id bigint[] DEFAULT '{1}'::bigint[], INOUT conflicts text[] DEFAULT NULL::text[], INOUT positions bigint[] DEFAULT NULL::bigint[], INOUT salts bigint[] DEFAULT NULL::bigint[], INOUT follows bigint[] DEFAULT NULL::bigint[], INOUT sources bigint[] DEFAULT NULL::bigint[], INOUT source_seqs bigint[] DEFAULT NULL::bigint[], INOUT any_trigger_due boolean DEFAULT NULL::boolean, INOUT any_index_due boolean DEFAULT NULL::boolean)
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM throughline.require_schema(schema_id);
    SELECT * INTO conflicts, positions, salts, follows, sources, source_seqs, any_trigger_due, any_index_due
    FROM throughline.apply_batch(this_node, batch_number, tenant_keys, changes, texts);
    -- Otherwise the server would hold the locks until it had sent the results to the node.
    COMMIT;
END $$;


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
    lane bytea NOT NULL,
    awaited_by bytea
)
WITH (autovacuum_vacuum_scale_factor='0.02');


--
-- Name: contended_queue_entries(); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.contended_queue_entries() RETURNS SETOF throughline.queue
    LANGUAGE sql STABLE
    SET search_path TO 'throughline'
    AS $$
    WITH awaited AS MATERIALIZED (
        SELECT * FROM queue WHERE awaited_by IS NOT NULL AND stage < 2
    ), totals AS (
        SELECT tenant, workflow FROM awaited a GROUP BY 1, 2
        HAVING count(total) > 0
            OR EXISTS (SELECT FROM queue WHERE tenant = a.tenant AND workflow = a.workflow AND stage = 1)
    )
    SELECT * FROM awaited
    UNION SELECT q.* FROM (SELECT DISTINCT tenant, workflow, lane FROM awaited) a, LATERAL (
        SELECT * FROM queue WHERE (tenant, workflow, lane) = (a.tenant, a.workflow, a.lane) AND stage > 0 OFFSET 0
    ) q
    UNION SELECT q.* FROM totals a, LATERAL (
        SELECT * FROM queue WHERE (tenant, workflow) = (a.tenant, a.workflow) AND stage = 2 OFFSET 0
    ) q
$$;


--
-- Name: count_descendants(bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.count_descendants(t bigint, list jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    added record;
BEGIN
    FOR added IN
        SELECT root_for(t, ancestor) AS root, count FROM jsonb_to_recordset(list) AS _ (ancestor bigint, count bigint)
    LOOP
        UPDATE runs SET descendants = descendants + added.count WHERE tenant = t AND key = added.root;
    END LOOP;
END $$;


--
-- Name: deferred_runs(bigint, bigint, bigint, bigint, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.deferred_runs(this_node bigint, t bigint, q bigint, after_time bigint, after_key bigint, max_count bigint) RETURNS SETOF throughline.runs
    LANGUAGE plpgsql STABLE
    SET search_path TO 'throughline'
    SET enable_seqscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    RETURN QUERY SELECT * FROM runs
    WHERE node = this_node AND tenant = t AND deferred_queue = q AND (deferred_since, key) > (after_time, after_key)
    ORDER BY deferred_since, key LIMIT max_count;
END $$;


--
-- Name: delete_run_details(bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.delete_run_details(t bigint, run_key bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM run_summaries WHERE tenant = t AND run = run_key;
    DELETE FROM run_tags WHERE tenant = t AND run = run_key;
    PERFORM leave_account(t, run_key);
    PERFORM detach_files(t, run_key);
END $$;


--
-- Name: delivery_row(bigint, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.delivery_row(t bigint, subscription_key bigint, wanted bigint) RETURNS tid
    LANGUAGE plpgsql STABLE
    SET enable_sort TO 'off'
    SET enable_bitmapscan TO 'off'
    AS $$
BEGIN
    RETURN (SELECT ctid FROM deliveries WHERE tenant = t AND subscription = subscription_key
                AND key BETWEEN wanted AND wanted ORDER BY key LIMIT 1);
END $$;


--
-- Name: delivery_rows_of_event(bigint, bigint, bigint, boolean); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.delivery_rows_of_event(t bigint, subscription_key bigint, wanted bigint, is_redelivery boolean) RETURNS tid[]
    LANGUAGE plpgsql STABLE
    SET enable_sort TO 'off'
    SET enable_bitmapscan TO 'off'
    AS $$
BEGIN
    RETURN ARRAY(SELECT ctid FROM deliveries WHERE tenant = t AND subscription = subscription_key AND redelivery = is_redelivery
                     AND position BETWEEN wanted AND wanted ORDER BY position);
END $$;


--
-- Name: detach_files(bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.detach_files(t bigint, run_key bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    file_key bigint;
BEGIN
    FOR file_key IN DELETE FROM run_files WHERE tenant = t AND run = run_key RETURNING file LOOP
        UPDATE files SET idle_since = 0, header = NULL WHERE tenant = t AND key = file_key
            AND NOT EXISTS (SELECT FROM run_files WHERE file = file_key AND tenant = t);
    END LOOP;
END $$;


--
-- Name: earliest_deliveries(bigint, bigint, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.earliest_deliveries(t bigint, subscription_key bigint, subscription_salt bigint, max_count bigint) RETURNS SETOF throughline.deliveries
    LANGUAGE plpgsql STABLE
    SET search_path TO 'throughline'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    IF EXISTS (SELECT FROM subscriptions WHERE tenant = t AND key = subscription_key AND salt = subscription_salt) THEN
        RETURN QUERY SELECT * FROM deliveries WHERE tenant = t AND subscription = subscription_key ORDER BY due, key LIMIT max_count;
    END IF;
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
-- Name: entity_key(bigint, text); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.entity_key(t bigint, entity_name text) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT key FROM entities WHERE tenant = t AND name = entity_name
$$;


--
-- Name: erase_run(bigint, jsonb, bytea[], integer); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.erase_run(t bigint, c jsonb, texts bytea[], base integer) RETURNS text
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: execute_statement(jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.execute_statement(statement jsonb) RETURNS bigint
    LANGUAGE plpgsql
    SET search_path TO 'throughline'
    AS $$
DECLARE
    affected bigint;
BEGIN
    EXECUTE statement->>'sql' USING statement->'args';
    GET DIAGNOSTICS affected = ROW_COUNT;
    RETURN affected;
END $$;


--
-- Name: execute_statements(jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.execute_statements(statements jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
BEGIN
    FOR i IN 0 .. jsonb_array_length(statements) - 1 LOOP
        IF execute_statement(statements->i) = 0 THEN
            IF (statements->i->'is_precondition')::boolean THEN
                RETURN 'statement ' || i;
            END IF;
        END IF;
    END LOOP;
    RETURN NULL;
END $$;


--
-- Name: expired_entries(bigint, bigint, bigint, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.expired_entries(t bigint, cutoff bigint, max_count bigint, max_weight bigint, row_weight bigint, OUT expired bigint, OUT more boolean, OUT through bigint, OUT awaited bigint[]) RETURNS record
    LANGUAGE plpgsql STABLE
    SET search_path TO 'throughline'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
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


--
-- Name: first_position(bigint, text, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.first_position(t bigint, source_name text, after bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    source_key bigint := (SELECT key FROM entities WHERE tenant = t AND name = source_name COLLATE "C");
BEGIN
    RETURN (SELECT position FROM log WHERE tenant = t AND (source, position) > (source_key, after)
            AND source <= source_key ORDER BY source, position LIMIT 1);
END $$;


--
-- Name: grant_key_slots(bigint, bigint, bytea); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.grant_key_slots(t bigint, w bigint, l bytea) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    head queue;
    taken bigint;
BEGIN
    LOOP
        SELECT * INTO head FROM queue
        WHERE tenant = t AND workflow = w AND lane = l AND stage = 0 AND key > coalesce(head.key, 0)
        ORDER BY key LIMIT 1;
        EXIT WHEN NOT FOUND;
        IF taken IS NULL THEN
            SELECT count(*) INTO taken FROM queue WHERE tenant = t AND workflow = w AND lane = l AND stage > 0;
        END IF;
        EXIT WHEN head.per_lane <= taken;
        UPDATE queue SET stage = 1 WHERE tenant = t AND run = head.run;
        taken := taken + 1;
    END LOOP;
END $$;


--
-- Name: grant_total_slots(bigint, bigint, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.grant_total_slots(t bigint, at bigint, this_node bigint, w bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    head queue;
    taken bigint;
BEGIN
    LOOP
        SELECT * INTO head FROM queue
        WHERE tenant = t AND workflow = w AND stage = 1 AND key > coalesce(head.key, 0)
        ORDER BY key LIMIT 1;
        EXIT WHEN NOT FOUND;
        IF taken IS NULL AND head.total IS NOT NULL THEN
            SELECT count(*) INTO taken FROM queue WHERE tenant = t AND workflow = w AND stage = 2;
        END IF;
        EXIT WHEN head.total <= taken;
        UPDATE queue SET stage = 2 WHERE tenant = t AND run = head.run;
        UPDATE runs SET version = version + 1, wake_at = at, node = this_node WHERE tenant = t AND key = head.run;
        taken := taken + 1;
    END LOOP;
END $$;


--
-- Name: has_room(bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.has_room(t bigint, charge jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    held accounts;
BEGIN
    SELECT * INTO held FROM accounts WHERE tenant = t AND key = (charge->'account')::bigint;
    RETURN coalesce(held.tokens, 0) <= (charge->'ceilings'->0)::bigint
        AND coalesce(held.retries, 0) <= (charge->'ceilings'->1)::bigint
        AND coalesce(held.steps, 0) <= (charge->'ceilings'->2)::bigint;
END $$;


--
-- Name: heartbeat(bigint, bigint, bigint, bigint[]); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.heartbeat(this_node bigint, beat_number bigint, lease_millis bigint, schema_id bigint[] DEFAULT '{1}'::bigint[]) RETURNS SETOF throughline.nudges
    LANGUAGE plpgsql
    SET search_path TO 'throughline'
    SET lock_timeout TO '1s'
    AS $$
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


--
-- Name: indexed_positions(bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.indexed_positions(t bigint, through bigint) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN ARRAY(SELECT position FROM indexed_events WHERE tenant = t AND position <= through);
END $$;


--
-- Name: leave(bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.leave(this_node bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'throughline'
    AS $$
DECLARE
    highest bigint := 9223372036854775807;
BEGIN
    PERFORM advance_writer(this_node, highest), advance_writer(-this_node, highest);
    DELETE FROM nodes WHERE id = this_node;
    PERFORM pg_notify('throughline', this_node || ' nudge');
END $$;


--
-- Name: leave_account(bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.leave_account(t bigint, run_key bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    account_key bigint;
BEGIN
    DELETE FROM account_runs WHERE tenant = t AND run = run_key RETURNING account INTO account_key;
    IF FOUND AND NOT EXISTS (SELECT FROM account_runs WHERE tenant = t AND account = account_key) THEN
        DELETE FROM accounts WHERE tenant = t AND key = account_key;
    END IF;
END $$;


--
-- Name: list_missed(throughline.subscriptions, bigint, text, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.list_missed(s throughline.subscriptions, at bigint, gap_reason text, gap_cursor bigint, missed jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    gap gaps;
    added bigint;
BEGIN
    DELETE FROM gaps WHERE (tenant, subscription, reason, cursor) = (s.tenant, s.key, gap_reason, gap_cursor) AND list IS NULL;
    INSERT INTO gaps VALUES (s.tenant, s.key, gap_reason, gap_cursor, 0, 0, 0, 0, 0, at,
        (SELECT coalesce(max(list), 0) + 1 FROM gaps WHERE tenant = s.tenant AND list IS NOT NULL))
    ON CONFLICT (tenant, subscription, reason, cursor) DO UPDATE SET time = at RETURNING * INTO gap;
    INSERT INTO undelivered
    SELECT s.tenant, gap.list, e.position, e.salt FROM jsonb_populate_recordset(NULL::undelivered, missed) e
    WHERE (SELECT true FROM listing_gaps(s.tenant, s.key, e.position) LIMIT 1) IS NULL
    ON CONFLICT DO NOTHING;
    GET DIAGNOSTICS added = ROW_COUNT;
    PERFORM resize_gap(gap, added);
    PERFORM unlist_pruned(gap, at, (SELECT floor FROM heads WHERE tenant = s.feed));
END $$;


--
-- Name: undelivered; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.undelivered (
    tenant bigint NOT NULL,
    list bigint NOT NULL,
    "position" bigint NOT NULL,
    salt bigint NOT NULL
);


--
-- Name: listed_events(bigint, bigint, bigint, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.listed_events(t bigint, subscription_key bigint, low bigint, high bigint, max_count bigint) RETURNS SETOF throughline.undelivered
    LANGUAGE sql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
    SELECT u.* FROM throughline.gaps g, LATERAL (
        SELECT * FROM throughline.undelivered WHERE tenant = t AND list = g.list AND position BETWEEN low AND high
        ORDER BY position LIMIT max_count
    ) u
    WHERE g.tenant = t AND g.subscription = subscription_key ORDER BY u.position LIMIT max_count
$$;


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
    "time" bigint NOT NULL,
    list bigint
);


--
-- Name: listing_gaps(bigint, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.listing_gaps(t bigint, subscription_key bigint, event bigint) RETURNS SETOF throughline.gaps
    LANGUAGE sql STABLE
    AS $$
    SELECT * FROM throughline.gaps g
    WHERE tenant = t AND subscription = subscription_key AND event BETWEEN first_position AND last_position
        AND (SELECT true FROM throughline.undelivered WHERE (tenant, list, position) = (t, g.list, event))
$$;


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
ALTER TABLE ONLY throughline.log ALTER COLUMN lines SET COMPRESSION lz4;


--
-- Name: mark_indexes_due(throughline.log[]); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.mark_indexes_due(entries throughline.log[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    e record;
    source_name text;
    any_due boolean := false;
BEGIN
    FOR e IN SELECT DISTINCT tenant, source FROM unnest(entries) WHERE run IS NULL LOOP
        SELECT name INTO source_name FROM entities WHERE tenant = e.tenant AND key = e.source;
        UPDATE event_indexes SET is_due = true WHERE NOT is_due AND source = source_name AND tenant = e.tenant;
        any_due := any_due OR FOUND;
    END LOOP;
    RETURN any_due;
END $$;


--
-- Name: mark_triggers_due(bigint, throughline.log[]); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.mark_triggers_due(this_node bigint, entries throughline.log[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    s record;
    any_trigger_due boolean := false;
BEGIN
    FOR s IN
        SELECT tenant, source, max(time) AS time, bool_or(run IS NULL) AS published
        FROM unnest(entries) WHERE events > 0 GROUP BY tenant, source
    LOOP
        UPDATE triggers SET due_at = s.time, node = this_node
        WHERE tenant = s.tenant AND source IN (s.source, CASE WHEN s.published THEN 0 END) AND due_at IS NULL;
        any_trigger_due := any_trigger_due OR FOUND;
    END LOOP;
    RETURN any_trigger_due;
END $$;


--
-- Name: indexed_events; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.indexed_events (
    event_index bytea NOT NULL,
    digest bytea NOT NULL,
    "position" bigint NOT NULL,
    salt bigint NOT NULL,
    bytes bigint NOT NULL,
    tenant bigint NOT NULL
);


--
-- Name: next_match(bytea, bytea, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.next_match(index_id bytea, wanted bytea, after bigint) RETURNS SETOF throughline.indexed_events
    LANGUAGE plpgsql STABLE
    SET search_path TO 'throughline'
    SET enable_seqscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    RETURN QUERY SELECT * FROM indexed_events
    WHERE event_index = index_id AND digest = wanted AND position > after ORDER BY position LIMIT 1;
END $$;


--
-- Name: nudge_lane(bigint, bigint, throughline.subscriptions); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.nudge_lane(t bigint, this_node bigint, s throughline.subscriptions) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    holder bigint;
BEGIN
    SELECT node INTO holder FROM lanes WHERE tenant = t AND subscription = s.key FOR SHARE;
    IF holder <> this_node THEN
        INSERT INTO nudges VALUES (holder, 'subscription', t, s.key, s.salt);
    END IF;
END $$;


--
-- Name: position_before(bigint, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.position_before(t bigint, run_key bigint, past_events bigint) RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    low bigint := 0;
    high bigint := 9223372036854775807;
    probe bigint := high;
    tries integer := 0;
    entry record;
BEGIN
    LOOP
        SELECT position, sequence + events AS ends INTO entry FROM log
        WHERE tenant = t AND (run, position) <= (run_key, probe) AND run >= run_key
        ORDER BY run DESC, position DESC LIMIT 1;
        IF entry.ends > past_events THEN
            high := entry.position - 1;
        ELSE
            SELECT position, sequence + events AS ends INTO entry FROM log
            WHERE tenant = t AND (run, position) > (run_key, probe) AND run <= run_key
            ORDER BY run, position LIMIT 1;
            IF NOT FOUND OR entry.ends > past_events THEN
                RETURN probe;
            END IF;
            low := entry.position;
        END IF;
        -- Most readers are near the end, so the first probes step back from there. The rest are a
        -- binary search.
        tries := tries + 1;
        probe := CASE WHEN tries <= 4 THEN high ELSE low + (high - low) / 2 END;
    END LOOP;
END $$;


--
-- Name: positions_between(bigint, boolean, bigint, bigint, bigint, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.positions_between(t bigint, published boolean, source_key bigint, run_key bigint, above bigint, through bigint, max_count bigint) RETURNS SETOF bigint
    LANGUAGE plpgsql STABLE
    SET search_path TO 'throughline'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_custom_plan'
    AS $$
BEGIN
    SELECT greatest(floor, above) INTO above FROM heads WHERE tenant = t;
    RETURN QUERY SELECT position FROM log
    WHERE tenant = t AND position > above AND position <= through AND (NOT published OR run IS NULL)
        AND (source_key IS NULL OR source = source_key) AND (run_key IS NULL OR run = run_key)
    ORDER BY position DESC LIMIT max_count;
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


--
-- Name: prune_files(bigint, bigint, bigint[]); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.prune_files(cutoff bigint, chunks_left bigint, schema_id bigint[], OUT pruned bigint, OUT more boolean) RETURNS record
    LANGUAGE plpgsql
    SET search_path TO 'throughline'
    SET lock_timeout TO '4s'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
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


--
-- Name: prune_runs(bigint, bigint, bigint, bigint, bigint[]); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.prune_runs(cutoff bigint, max_count bigint, max_weight bigint DEFAULT 0, row_weight bigint DEFAULT 0, schema_id bigint[] DEFAULT '{1}'::bigint[], OUT pruned bigint, OUT more boolean) RETURNS record
    LANGUAGE plpgsql
    SET search_path TO 'throughline'
    SET lock_timeout TO '4s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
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


--
-- Name: prune_search_blocks(bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.prune_search_blocks(t bigint, through bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    pruned bigint;
BEGIN
    FOR pruned IN DELETE FROM search_blocks WHERE tenant = t AND after < through AND last <= through RETURNING after
    LOOP
        DELETE FROM search_buckets WHERE tenant = t AND block = pruned;
    END LOOP;
END $$;


--
-- Name: prune_subscriptions(bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.prune_subscriptions(cutoff bigint, max_count bigint) RETURNS bigint
    LANGUAGE plpgsql
    SET search_path TO 'throughline'
    SET lock_timeout TO '4s'
    AS $$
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
-- Name: prune_watches(bigint, bigint, throughline.heads); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.prune_watches(t bigint, through bigint, h throughline.heads) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    kept bigint[] := indexed_positions(t, h.floor);
BEGIN
    IF EXISTS (SELECT FROM event_indexes WHERE is_due AND tenant = t
        AND first_position(t, source, CASE WHEN gap_mark < gap_end THEN gap_mark ELSE mark END) <= through) THEN
        RETURN false;
    END IF;
    DELETE FROM indexed_events WHERE tenant = t AND position <= through
        AND digest NOT IN (SELECT digest FROM watches WHERE is_due);
    DELETE FROM log WHERE tenant = t
        AND position = ANY (ARRAY(SELECT unnest(kept) EXCEPT SELECT unnest(indexed_positions(t, h.floor))));
    DELETE FROM event_indexes i WHERE tenant = t AND kept_to <= through
        AND (SELECT true FROM watches WHERE NOT is_due AND event_index = i.id LIMIT 1) IS NULL
        AND id NOT IN (SELECT event_index FROM watches WHERE is_due);
    UPDATE event_indexes SET kept_to = h.position WHERE tenant = t AND kept_to <= through;
    RETURN true;
END $$;


--
-- Name: read_log(bigint, boolean, boolean, bigint[], bigint[], bigint, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.read_log(t bigint, whole boolean, published boolean, source_keys bigint[], run_keys bigint[], after bigint, max_count bigint, max_bytes bigint) RETURNS SETOF throughline.log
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
        wanted := ARRAY(SELECT position FROM log WHERE tenant = t AND position > h.floor ORDER BY position LIMIT max_count + 1);
    ELSIF published THEN
        wanted := ARRAY(SELECT position FROM log WHERE tenant = t AND run IS NULL AND position > h.floor
                        ORDER BY position LIMIT max_count + 1);
    END IF;
    -- A range over the pair, unlike an equality, can only be served by the index that has both.
    FOREACH stream IN ARRAY source_keys LOOP
        wanted := wanted || ARRAY(SELECT position FROM log
                                  WHERE tenant = t AND (source, position) > (stream, h.floor) AND source <= stream
                                  ORDER BY source, position LIMIT max_count + 1);
    END LOOP;
    FOREACH stream IN ARRAY run_keys LOOP
        wanted := wanted || ARRAY(SELECT position FROM log
                                  WHERE tenant = t AND (run, position) > (stream, after) AND run <= stream
                                  ORDER BY run, position LIMIT max_count + 1);
    END LOOP;

    FOR next_position IN SELECT DISTINCT p FROM unnest(wanted) p ORDER BY p LOOP
        IF taken >= max_count OR bytes >= max_bytes THEN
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
-- Name: read_run_log(bigint, bigint, bigint, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.read_run_log(t bigint, run_key bigint, after bigint, past_events bigint, max_bytes bigint) RETURNS TABLE("position" bigint, "time" bigint, source_seq bigint, sequence bigint, events bigint, lines bytea)
    LANGUAGE plpgsql STABLE
    SET search_path TO 'throughline'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    bytes bigint := 0;
BEGIN
    FOR "position", sequence, lines IN
        SELECT i.position, i.next_sequence, i.lines FROM inherited_parts i
        WHERE tenant = t AND run = run_key AND i.position > after AND i.next_sequence > past_events
        ORDER BY i.position
    LOOP
        IF bytes >= max_bytes THEN
            "position" := NULL; lines := NULL;
            RETURN NEXT;
            RETURN;
        END IF;
        bytes := bytes + octet_length(lines);
        RETURN NEXT;
    END LOOP;
    IF past_events >= 0 THEN
        after := position_before(t, run_key, past_events);
    END IF;
    FOR "position", "time", source_seq, sequence, events, lines IN
        SELECT l.position, l.time, l.source_seq, l.sequence, l.events, l.lines FROM log l
        WHERE tenant = t AND (run, l.position) > (run_key, after) AND run <= run_key
        ORDER BY run, l.position
    LOOP
        IF bytes >= max_bytes THEN
            "position" := NULL; lines := NULL;
            RETURN NEXT;
            RETURN;
        END IF;
        bytes := bytes + octet_length(lines);
        RETURN NEXT;
    END LOOP;
END $$;


--
-- Name: record_outcomes(throughline.subscriptions, bigint, jsonb, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.record_outcomes(s throughline.subscriptions, at bigint, c jsonb, abandoned bigint) RETURNS void
    LANGUAGE plpgsql
    AS $_$
DECLARE
    arrived bigint[] := '{}';
    retries tid[];
BEGIN
    IF c->'missed' <> '[]' THEN
        PERFORM list_missed(s, at, m->>'reason', (m->'cursor')::bigint, m->'events') FROM jsonb_array_elements(c->'missed') m;
    END IF;
    IF c->'gaps' <> '[]' THEN
        PERFORM add_gaps(at, c->'gaps');
    END IF;
    IF abandoned > 0 OR c @? '$.attempts[*] ? (@.redelivery == true)' THEN
        arrived := ARRAY(
            SELECT (a->'position')::bigint FROM jsonb_array_elements(c->'attempts') a
            WHERE a->>'verdict' = 'delivered' AND ((a->'redelivery')::boolean OR (a->'position')::bigint <= abandoned));
    END IF;
    IF arrived <> '{}' THEN
        PERFORM unlist_events(s, arrived);
    END IF;
    FOR i IN 1 .. cardinality(arrived) LOOP
        retries := delivery_rows_of_event(s.tenant, s.key, arrived[i], false);
        CONTINUE WHEN retries = '{}';
        DELETE FROM deliveries WHERE ctid = ANY (retries);
    END LOOP;
END $_$;


--
-- Name: recover(throughline.subscriptions, bigint, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.recover(s throughline.subscriptions, at bigint, low bigint, high bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE deliveries SET due = at
    WHERE tenant = s.tenant AND subscription = s.key AND position BETWEEN low AND high AND due > at;
    PERFORM add_deliveries(s, ARRAY(
        SELECT (s.tenant, s.key, NULL, u.position, u.salt, 0, at, true)::deliveries
        FROM listed_events(s.tenant, s.key, low, high, NULL) u));
END $$;


--
-- Name: refuse_format_1(); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.refuse_format_1() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM throughline.refuse_schema('{1}');
END $$;


--
-- Name: refuse_schema(bigint[]); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.refuse_schema(schema_id bigint[]) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'throughline'
    AS $$
BEGIN
    RAISE object_not_in_prerequisite_state USING MESSAGE = (
        SELECT CASE WHEN version = schema_id[1]
            THEN format('it has been upgraded to the routines of release %s; upgrade Throughline', release)
            ELSE format('it has been upgraded to format %s, and this process writes format %s; upgrade Throughline',
                        version, schema_id[1])
        END FROM host
    );
END $$;


--
-- Name: release_log(bigint, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.release_log(t bigint, run_key bigint, through bigint DEFAULT '9223372036854775807'::bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM inherited_parts WHERE tenant = t AND run = run_key AND position <= through;
    DELETE FROM log WHERE tenant = t AND run >= run_key
        AND (run, position) <= (run_key, (SELECT least(floor, through) FROM heads WHERE tenant = t));
END $$;


--
-- Name: require_schema(bigint[]); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.require_schema(schema_id bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF schema_id <> (SELECT ARRAY[version, routines] FROM throughline.host) THEN
        PERFORM throughline.refuse_schema(schema_id);
    END IF;
    PERFORM set_config('throughline.format_checked', 'yes', true);
END $$;


--
-- Name: resize_gap(throughline.gaps, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.resize_gap(gap throughline.gaps, added bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    DELETE FROM gaps WHERE tenant = gap.tenant AND list = gap.list AND events + added = 0;
    UPDATE gaps SET events = events + added,
        -- A gap that shrinks is read from its old start, past the rows that vacuum has yet to remove.
        (first_position, first_salt) = (
            SELECT position, salt FROM undelivered WHERE tenant = gap.tenant AND list = gap.list
                AND position >= CASE WHEN added < 0 THEN gap.first_position ELSE 0 END
            ORDER BY position LIMIT 1),
        (last_position, last_salt) = (
            SELECT position, salt FROM undelivered WHERE tenant = gap.tenant AND list = gap.list ORDER BY position DESC LIMIT 1)
    WHERE tenant = gap.tenant AND list = gap.list;
END $$;


--
-- Name: root_for(bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.root_for(t bigint, parent bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    root_key bigint := (SELECT root FROM runs WHERE tenant = t AND key = parent);
BEGIN
    RETURN coalesce((SELECT key FROM runs WHERE tenant = t AND key = root_key), parent);
END $$;


--
-- Name: runs_with_due_watches(bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.runs_with_due_watches(after bigint, max_count bigint) RETURNS SETOF throughline.runs
    LANGUAGE plpgsql STABLE
    SET search_path TO 'throughline'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    w record;
BEGIN
    FOR i IN 1 .. max_count LOOP
        SELECT tenant, run INTO w FROM watches WHERE is_due AND run > after ORDER BY run LIMIT 1;
        EXIT WHEN NOT FOUND;
        after := w.run;
        RETURN QUERY SELECT * FROM runs WHERE tenant = w.tenant AND key = w.run;
    END LOOP;
END $$;


--
-- Name: take_over(throughline.subscriptions, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.take_over(s throughline.subscriptions, predecessor bigint, through bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    gap gaps;
    dropped bigint;
BEGIN
    FOR gap IN
        UPDATE gaps SET subscription = s.key, cursor = -list
        WHERE tenant = s.tenant AND subscription = predecessor AND list IS NOT NULL AND EXISTS (
            SELECT FROM subscriptions WHERE tenant = s.tenant AND key = predecessor AND feed = s.feed AND ended_at IS NOT NULL)
        RETURNING *
    LOOP
        DELETE FROM undelivered WHERE tenant = s.tenant AND list = gap.list AND position > through;
        GET DIAGNOSTICS dropped = ROW_COUNT;
        PERFORM resize_gap(gap, -dropped);
    END LOOP;
END $$;


--
-- Name: timers(bigint, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.timers(after_time bigint, after_key bigint, max_count bigint) RETURNS SETOF throughline.runs
    LANGUAGE plpgsql STABLE
    SET search_path TO 'throughline'
    SET enable_seqscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    RETURN QUERY SELECT * FROM runs WHERE wake_at IS NOT NULL AND (wake_at, key) > (after_time, after_key)
    ORDER BY wake_at, key LIMIT max_count;
END $$;


--
-- Name: trim_log(bigint, bigint, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.trim_log(t bigint, run_key bigint, max_weight bigint, row_weight bigint) RETURNS void
    LANGUAGE plpgsql
    SET enable_sort TO 'off'
    AS $$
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


--
-- Name: unlist_events(throughline.subscriptions, bigint[]); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.unlist_events(s throughline.subscriptions, arrived bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    gap gaps;
    removed bigint;
BEGIN
    FOR gap IN
        SELECT * FROM gaps WHERE tenant = s.tenant AND subscription = s.key AND list IS NOT NULL
            AND first_position <= ANY (arrived) AND last_position >= ANY (arrived)
    LOOP
        DELETE FROM undelivered WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM undelivered WHERE (tenant, list, position) = (gap.tenant, gap.list, event))
            FROM unnest(arrived) event));
        GET DIAGNOSTICS removed = ROW_COUNT;
        CONTINUE WHEN removed = 0;
        PERFORM resize_gap(gap, -removed);
    END LOOP;
END $$;


--
-- Name: unlist_pruned(throughline.gaps, bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.unlist_pruned(gap throughline.gaps, at bigint, through bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    pruned record;
BEGIN
    WITH gone AS (
        DELETE FROM undelivered WHERE tenant = gap.tenant AND list = gap.list AND position <= through
        RETURNING ARRAY[position, salt] AS id
    )
    SELECT gap.subscription, 'pruned' AS reason, 0 AS cursor, (min(id))[1] AS first_position, (min(id))[2] AS first_salt,
           (max(id))[1] AS last_position, (max(id))[2] AS last_salt, count(*) AS events
    INTO pruned FROM gone;
    IF pruned.events > 0 THEN
        PERFORM resize_gap(gap, -pruned.events), add_gaps(at, jsonb_build_array(pruned));
    END IF;
END $$;


--
-- Name: watches_of(bigint, bigint); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.watches_of(t bigint, run_key bigint) RETURNS TABLE(watch bytea, index_id bytea, last_missed bigint, index_cursor bigint, head bigint, next_position bigint, next_salt bigint, next_bytes bigint)
    LANGUAGE plpgsql STABLE
    SET search_path TO 'throughline'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    RETURN QUERY
    SELECT w.digest, w.event_index, w.missed,
           (SELECT CASE WHEN greatest(w.mark, i.gap_mark) < i.gap_end THEN i.gap_mark ELSE i.mark END
            FROM event_indexes i WHERE i.id = w.event_index AND i.is_due),
           (SELECT position FROM heads WHERE tenant = t), e.position, e.salt, e.bytes
    FROM watches w LEFT JOIN LATERAL next_match(w.event_index, w.digest, w.mark) e ON true
    WHERE w.run = run_key AND w.tenant = t ORDER BY w.digest;
END $$;


--
-- Name: write_delivery_state(bigint, bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.write_delivery_state(t bigint, at bigint, this_node bigint, c jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    l lanes := jsonb_populate_record(NULL::lanes, c->'lane');
    s subscriptions;
    abandoned bigint;
    given_up jsonb;
BEGIN
    SELECT * INTO s FROM subscriptions WHERE tenant = t AND key = l.subscription AND salt = (c->'salt')::bigint;
    UPDATE lanes
    SET version = version + 1, cursor = l.cursor, failures = l.failures, resumes = l.resumes, unanswered = l.unanswered,
        delivered_to = l.delivered_to, failing_since = l.failing_since, held_until = l.held_until
    WHERE tenant = t AND subscription = s.key AND version = l.version AND node = this_node
    RETURNING CASE WHEN s.ended_at IS NULL THEN abandoned_to ELSE 9223372036854775807 END INTO abandoned;
    IF NOT FOUND THEN
        RETURN 'stale';
    END IF;
    IF c->'settled' <> '[]' THEN
        DELETE FROM deliveries WHERE ctid = ANY (ARRAY(
            SELECT delivery_row(t, s.key, value::bigint) FROM jsonb_array_elements(c->'settled')));
    END IF;
    IF c->'waiting' <> '[]' THEN
        SELECT jsonb_agg(d) INTO given_up FROM jsonb_populate_recordset(NULL::deliveries, c->'waiting') d
        WHERE NOT redelivery AND position <= abandoned;
        IF given_up IS NOT NULL THEN
            PERFORM list_missed(s, at, CASE WHEN s.ended_at IS NULL THEN 'skipped' ELSE 'ended' END, 0, given_up);
        END IF;
        PERFORM add_deliveries(s, ARRAY(
            SELECT d FROM jsonb_populate_recordset(NULL::deliveries, c->'waiting') d
            WHERE s.ended_at IS NULL AND (redelivery OR position > abandoned)));
    END IF;
    PERFORM record_outcomes(s, at, c, abandoned);
    RETURN NULL;
END $$;


--
-- Name: write_file_chunk(bigint, bigint, jsonb, bytea[], integer); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.write_file_chunk(t bigint, at bigint, c jsonb, texts bytea[], base integer) RETURNS text
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: write_multi(bigint, bigint, bigint, jsonb, bytea[], integer); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.write_multi(t bigint, at bigint, this_node bigint, c jsonb, texts bytea[], base integer) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    part jsonb;
    conflict text;
    source_key bigint := c->'source'->'key';
BEGIN
    IF NOT are_as_expected(t, c->'runs') THEN
        RETURN 'stale';
    END IF;
    FOR part IN SELECT value->'run' FROM jsonb_array_elements(c->'runs') WHERE value ? 'exclusive' LOOP
        conflict := coalesce(conflict, active_in_scope(t, (part->>'scope')::bytea));
    END LOOP;
    IF source_key IS NOT NULL THEN
        PERFORM FROM runs WHERE tenant = t AND key = source_key AND salt = (c->'source'->'salt')::bigint;
        IF NOT FOUND THEN
            RETURN 'stale';
        END IF;
    END IF;
    conflict := coalesce(conflict, admit_events(t, c));
    IF conflict IS NOT NULL THEN
        RETURN conflict;
    END IF;
    FOR part IN SELECT value FROM jsonb_array_elements(c->'runs') LOOP
        IF write_run(t, at, this_node, part, texts, base) IS NOT NULL THEN
            RAISE integrity_constraint_violation USING MESSAGE = 'a part of a change met a late conflict';
        END IF;
    END LOOP;
    INSERT INTO inherited_parts
    SELECT t, (value->'run')::bigint, (value->'position')::bigint, (value->'next_sequence')::bigint,
           texts[base + (value->'text')::integer]
    FROM jsonb_array_elements(c->'inherited');
    IF source_key IS NOT NULL THEN
        UPDATE runs SET version = version + 1 WHERE tenant = t AND key = source_key AND ended_at IS NOT NULL;
    END IF;
    RETURN NULL;
END $$;


--
-- Name: write_outcomes(bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.write_outcomes(t bigint, at bigint, c jsonb) RETURNS text
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM record_outcomes(s, at, c, 9223372036854775807) FROM subscriptions s
    WHERE tenant = t AND key = (c->'key')::bigint AND salt = (c->'salt')::bigint;
    RETURN CASE WHEN NOT FOUND THEN 'stale' END;
END $$;


--
-- Name: write_queue(bigint, bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.write_queue(t bigint, at bigint, this_node bigint, list jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    q queue;
    moved queue[] := '{}';
BEGIN
    FOR q IN SELECT * FROM jsonb_populate_recordset(NULL::queue, list) LOOP
        IF q.stage IS NOT NULL THEN
            UPDATE queue SET stage = q.stage WHERE tenant = t AND run = q.run RETURNING * INTO q;
        ELSIF q.lane IS NULL THEN
            DELETE FROM queue WHERE tenant = t AND run = q.run RETURNING * INTO q;
        ELSE
            INSERT INTO queue (tenant, run, workflow, lane, per_lane, total, stage, awaited_by)
            VALUES (t, q.run, q.workflow, q.lane, q.per_lane, q.total, 0, q.awaited_by);
        END IF;
        IF FOUND THEN
            moved := array_append(moved, q);
        END IF;
    END LOOP;
    PERFORM grant_key_slots(t, workflow, lane) FROM (SELECT DISTINCT workflow, lane FROM unnest(moved)) lanes;
    PERFORM grant_total_slots(t, at, this_node, workflow) FROM (SELECT DISTINCT workflow FROM unnest(moved)) workflows;
END $$;


--
-- Name: write_run(bigint, bigint, bigint, jsonb, bytea[], integer); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.write_run(t bigint, at bigint, this_node bigint, c jsonb, texts bytea[], base integer) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    r runs := jsonb_populate_record(NULL::runs, c->'run');
    earlier runs;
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
            wake_at = r.wake_at, calling = r.calling, ended_at = r.ended_at, node = this_node,
            call_numbers = r.call_numbers, call_nodes = r.call_nodes, log_bytes = log_bytes + r.log_bytes,
            deferred_queue = r.deferred_queue, deferred_since = r.deferred_since, deferred_bytes = r.deferred_bytes
        WHERE tenant = t AND key = r.key AND version = r.version;
    ELSE
        IF c ? 'exclusive' THEN
            conflict := active_in_scope(t, r.scope);
            IF conflict IS NOT NULL THEN
                RETURN conflict;
            END IF;
        END IF;
        IF r.delivery IS NOT NULL THEN
            SELECT * INTO earlier FROM runs WHERE tenant = t AND delivery = r.delivery;
            IF FOUND THEN
                RETURN format('delivered %s %s', earlier.key, earlier.salt);
            END IF;
            SELECT run, salt INTO earlier.key, earlier.salt FROM erased_firings WHERE tenant = t AND delivery = r.delivery;
            IF FOUND THEN
                RETURN format('delivered %s %s', earlier.key, earlier.salt);
            END IF;
        ELSIF c ? 'advance' THEN
            IF NOT can_advance(t, c->'advance') THEN
                RETURN 'stale';
            END IF;
        END IF;
        r.tenant := t;
        r.version := 1;
        r.node := this_node;
        r.descendants := 0;
        IF c ? 'parent' THEN
            r.root := root_for(t, (c->'parent')::bigint);
        END IF;
        INSERT INTO runs VALUES (r.*) ON CONFLICT DO NOTHING;
    END IF;
    IF NOT FOUND THEN
        RETURN 'stale';
    END IF;
    IF c ? 'advance' THEN
        PERFORM advance_trigger(t, at, this_node, c->'advance');
    END IF;
    IF c ? 'tags' THEN
        INSERT INTO run_tags SELECT DISTINCT t, r.key, value::bytea FROM jsonb_array_elements_text(c->'tags');
    END IF;
    IF c ? 'charge' THEN
        PERFORM charge_account(t, r.key, c->'charge');
    END IF;
    IF c ? 'watches' THEN
        PERFORM write_watches(t, r.key, c->'watches');
    END IF;
    IF c ? 'files' THEN
        PERFORM attach_files(t, r.key, c->'files');
    END IF;
    IF c ? 'summary' THEN
        INSERT INTO run_summaries VALUES (t, r.key, texts[base + (c->'summary')::integer])
        ON CONFLICT (tenant, run) DO UPDATE SET summary = excluded.summary;
    END IF;
    IF c ? 'notify_nodes' THEN
        INSERT INTO nudges
        SELECT value::bigint, 'run', t, r.key, r.salt FROM jsonb_array_elements(c->'notify_nodes');
    END IF;
    RETURN NULL;
END $$;


--
-- Name: write_watches(bigint, bigint, jsonb); Type: FUNCTION; Schema: throughline; Owner: -
--

CREATE FUNCTION throughline.write_watches(t bigint, run_key bigint, writes jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    put jsonb;
    w watches;
BEGIN
    DELETE FROM watches WHERE run = run_key AND tenant = t
        AND digest = ANY (ARRAY(SELECT value::bytea FROM jsonb_array_elements_text(writes->'removed')));
    FOR put IN SELECT value FROM jsonb_array_elements(writes->'put') LOOP
        w := jsonb_populate_record(NULL::watches, put);
        PERFORM FROM event_indexes WHERE id = w.event_index AND start <= w.mark;
        IF NOT FOUND THEN
            INSERT INTO event_indexes AS i
            VALUES (w.event_index, t, put->>'source', (put->>'selector')::bytea, w.mark, w.mark, true, w.mark, 0, 0)
            ON CONFLICT (id) DO UPDATE SET start = w.mark, gap_mark = w.mark, is_due = true,
                gap_end = CASE WHEN i.gap_mark < i.gap_end THEN i.gap_end ELSE i.start END;
        END IF;
        -- A watch that only moves on has missed nothing, since its matches outlast their events.
        SELECT pruned_position INTO w.missed FROM entities
        WHERE tenant = t AND name = put->>'source' AND pruned_position > w.mark AND NOT EXISTS (
            SELECT FROM watches WHERE run = run_key AND tenant = t AND digest = w.digest
                AND mark <= w.mark AND coalesce(missed, 0) <= w.mark);
        w.is_due := w.missed IS NOT NULL OR EXISTS (SELECT FROM next_match(w.event_index, w.digest, w.mark));
        INSERT INTO watches VALUES (run_key, w.digest, t, w.event_index, w.mark, w.missed, w.is_due)
        ON CONFLICT (run, tenant, digest) DO UPDATE SET mark = w.mark, missed = w.missed, is_due = w.is_due;
    END LOOP;
END $$;


--
-- Name: account_runs; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.account_runs (
    tenant bigint NOT NULL,
    run bigint NOT NULL,
    account bigint NOT NULL
);


--
-- Name: accounts; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.accounts (
    tenant bigint NOT NULL,
    key bigint NOT NULL,
    tokens bigint NOT NULL,
    retries bigint NOT NULL,
    steps bigint NOT NULL
);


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
    revoked_at bigint,
    role text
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
    error_class text,
    response_body bytea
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
    gates bytea,
    public_chat boolean DEFAULT false NOT NULL
);


--
-- Name: erased_firings; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.erased_firings (
    tenant bigint NOT NULL,
    delivery bytea NOT NULL,
    run bigint NOT NULL,
    salt bigint NOT NULL,
    ended_at bigint NOT NULL
);


--
-- Name: event_indexes; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.event_indexes (
    id bytea NOT NULL,
    tenant bigint NOT NULL,
    source text NOT NULL COLLATE pg_catalog."C",
    selector bytea NOT NULL,
    start bigint NOT NULL,
    mark bigint NOT NULL,
    is_due boolean NOT NULL,
    kept_to bigint NOT NULL,
    gap_mark bigint NOT NULL,
    gap_end bigint NOT NULL
);


--
-- Name: file_chunks; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.file_chunks (
    tenant bigint NOT NULL,
    file bigint NOT NULL,
    number bigint NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY throughline.file_chunks ALTER COLUMN bytes SET STORAGE EXTERNAL;


--
-- Name: files; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.files (
    tenant bigint NOT NULL,
    key bigint NOT NULL,
    salt bigint NOT NULL,
    idle_since bigint,
    header bytea
);


--
-- Name: host; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.host (
    version integer NOT NULL,
    master_key_id text,
    copied_from text,
    routines bigint,
    release text
);


--
-- Name: inherited_parts; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.inherited_parts (
    tenant bigint NOT NULL,
    run bigint NOT NULL,
    "position" bigint NOT NULL,
    next_sequence bigint NOT NULL,
    lines bytea NOT NULL
);
ALTER TABLE ONLY throughline.inherited_parts ALTER COLUMN lines SET COMPRESSION lz4;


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
    unanswered text NOT NULL,
    delivered_to bigint DEFAULT 0 NOT NULL,
    failing_since bigint,
    held_until bigint,
    abandoned_to bigint DEFAULT 0 NOT NULL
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
-- Name: pruned_runs; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.pruned_runs (
    tenant bigint NOT NULL,
    run bigint NOT NULL
);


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
-- Name: run_files; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.run_files (
    tenant bigint NOT NULL,
    run bigint NOT NULL,
    file bigint NOT NULL
);


--
-- Name: run_summaries; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.run_summaries (
    tenant bigint NOT NULL,
    run bigint NOT NULL,
    summary bytea NOT NULL
);
ALTER TABLE ONLY throughline.run_summaries ALTER COLUMN summary SET COMPRESSION lz4;


--
-- Name: run_tags; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.run_tags (
    tenant bigint NOT NULL,
    run bigint NOT NULL,
    tag bytea NOT NULL
);


--
-- Name: search_blocks; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.search_blocks (
    tenant bigint NOT NULL,
    after bigint NOT NULL,
    last bigint NOT NULL,
    earliest bigint NOT NULL,
    latest bigint NOT NULL
);


--
-- Name: search_buckets; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.search_buckets (
    tenant bigint NOT NULL,
    block bigint NOT NULL,
    bucket bigint NOT NULL,
    postings bytea NOT NULL
);
ALTER TABLE ONLY throughline.search_buckets ALTER COLUMN postings SET STORAGE MAIN;


--
-- Name: secrets; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.secrets (
    tenant bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    updated_at bigint NOT NULL,
    sealed bytea NOT NULL,
    hosts text DEFAULT ''::text NOT NULL
);


--
-- Name: shared_state; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.shared_state (
    tenant bigint NOT NULL,
    key bytea NOT NULL,
    version bigint NOT NULL,
    keep_until bigint NOT NULL,
    value bytea NOT NULL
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
-- Name: trigger_counts; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.trigger_counts (
    tenant bigint NOT NULL,
    workflow bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL COLLATE pg_catalog."C",
    count bigint NOT NULL,
    last_at bigint NOT NULL,
    message bytea NOT NULL,
    write_id bigint NOT NULL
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
-- Name: vars; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.vars (
    tenant bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    updated_at bigint NOT NULL,
    value bytea NOT NULL
);


--
-- Name: watches; Type: TABLE; Schema: throughline; Owner: -
--

CREATE TABLE throughline.watches (
    run bigint NOT NULL,
    digest bytea NOT NULL,
    tenant bigint NOT NULL,
    event_index bytea NOT NULL,
    mark bigint NOT NULL,
    missed bigint,
    is_due boolean NOT NULL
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
-- Data for Name: account_runs; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.account_runs (tenant, run, account) FROM stdin;
1	1986010704985361409	1986010704985361409
1	1986010704989612801	1986010704985361409
\.


--
-- Data for Name: accounts; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.accounts (tenant, key, tokens, retries, steps) FROM stdin;
1	1986010704985361409	0	0	2
\.


--
-- Data for Name: api_keys; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.api_keys (tenant, key, id, hash, name, scopes, sources, from_environment, created_at, expires_at, revoked_at, role) FROM stdin;
1	1	key_69e5278320c36f404287	\\x368c2833cc979499e3b84a46083453f362309977f4b9b66626a84f60de20b85b	admin	manifest:read,runs:create,runs:read,runs:cancel,artifacts:read,approvals:respond,webhooks:manage,read:events,read:gates,write:gates,read:subscriptions,write:subscriptions,workflows:write,events:publish,secrets:write,admin		t	1894007400663	\N	\N	admin
1	2	key_91ced82dfe8dbb5b7c99	\\x99c2a3ebf9382a3678c1486377206373d665b38ab022aa6e23948f9313178c7f	ann	approvals:respond		f	1894007400678	\N	\N	approver
1	3	key_a9bc6723a9d117245062	\\xe8e977aa2a305ee55e4202a123f80901105ad2b69148022ee876c95bb2a449cb	bob	approvals:respond		f	1894007400698	\N	\N	\N
1	4	key_2fe7b73a47cada740efa	\\x85620a80b6f1f0eee10fd0e05da100e4efb7700a9a79df04da6204d8d6686759	acme	read:events,read:subscriptions,write:subscriptions	shop	f	1894007400706	\N	\N	\N
1	5	key_b1a02e61fe20cee37637	\\x37a07fae8d2aeea15346a5fcb281f442bd254afc047a1a717f0dd2a2ca34c3eb	gone	manifest:read,runs:create,runs:read,runs:cancel,artifacts:read,approvals:respond,webhooks:manage,read:events,read:gates,write:gates,read:subscriptions,write:subscriptions,workflows:write,events:publish,secrets:write,admin		f	1894007400710	\N	1894007400716	admin
\.


--
-- Data for Name: attempts; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.attempts (tenant, subscription, key, "position", salt, number, "time", millis, status_code, run, event_type, redelivery, verdict, error_class, response_body) FROM stdin;
1	1986010704375685854	1	7757854314016769	560496479346548930	1	1894007400886	1	200	\N	\N	f	delivered	\N	\N
1	1986010704375685854	2	7757854314070017	781215203521792060	1	1894007400899	1	503	\N	\N	f	failed	\N	\\x7b227370656376657273696f6e223a22312e30222c226964223a226576745f303036776671387639723030316e6e766632746e6774323177222c22736f75726365223a226469643a7765623a66726f7a656e2e6578616d706c653a753a64656661756c743a73686f70222c2274797065223a22636f6d2e73686f702e70616964222c2274696d65223a22323033302d30312d30375430393a31303a30302e3839365a222c2264617461636f6e74656e7474797065223a226170706c69636174696f6e2f6a736f6e222c226565705f76657273696f6e223a22302e31222c226565705f737562736372697074696f6e5f6964223a227375625f3171337874367464367a3870796b6872393077796b6b76686b222c2264617461223a7b227a223a313138303539313632303731373431313330333432342c2261223a224e554c205c75303030302c20746162205c7420616e6420f09f9880227d7d
\.


--
-- Data for Name: catalog; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.catalog (version) FROM stdin;
22
\.


--
-- Data for Name: deliveries; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.deliveries (tenant, subscription, key, "position", salt, attempts, due, redelivery) FROM stdin;
1	1986010704375685854	1	7757854314070017	781215203521792060	1	1894011288901	f
\.


--
-- Data for Name: entities; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.entities (tenant, key, name, publishes, next_seq, pruned_position, pruned_salt) FROM stdin;
1	16	shop	t	6	\N	\N
1	17	moved	t	1	\N	\N
1	1	echo	f	4	\N	\N
1	15	triggered	f	4	\N	\N
1	4	callback	f	6	\N	\N
1	7	pay	f	2	\N	\N
1	8	undo	f	6	\N	\N
1	14	queue	f	5	\N	\N
1	10	masked	f	6	\N	\N
1	12	awaiting	f	4	\N	\N
1	13	filed	f	6	\N	\N
1	9	large	f	4	\N	\N
1	2	vote	f	5	\N	\N
1	11	late	f	9	\N	\N
1	6	parent	f	6	\N	\N
1	5	child	f	25	\N	\N
1	3	naps	f	5	\N	\N
\.


--
-- Data for Name: entity_settings; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.entity_settings (tenant, entity, public, profile, gates, public_chat) FROM stdin;
\.


--
-- Data for Name: erased_firings; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.erased_firings (tenant, delivery, run, salt, ended_at) FROM stdin;
\.


--
-- Data for Name: event_indexes; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.event_indexes (id, tenant, source, selector, start, mark, is_due, kept_to, gap_mark, gap_end) FROM stdin;
\\x86e4666f7d9c1ee510929a1349853630	1	shop	\\x7b22736f75726365223a2273686f70222c226b657973223a5b2261222c227a225d7d	7757854315450374	7757854315515908	f	7757854315450374	0	0
\.


--
-- Data for Name: file_chunks; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.file_chunks (tenant, file, number, bytes) FROM stdin;
1	4195634942764961603	0	\\x9036a714d85e65027342f6ab14c33b99b697b4f2b816e3111ac1dfaadc59c2b7e7293b109919923b0418a52e556ed0a38be69619674e9bb3795c044d9890798c79c7d182ce14ed2bd147e3d6a7f251956d8b4155c8f830666e577f52fc229a47d12b16295316
\.


--
-- Data for Name: files; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.files (tenant, key, salt, idle_since, header) FROM stdin;
1	4195634942764961603	978057386642838457	\N	\\x0eff460e45f9d9eea5e3365515834ba220945e4f45773167678281d55a5919d775696ebf977d4492c283d532254a99c502693298b913e2836f30eac7a8d1c69b6ab072e924daa95851de83813d46bdae68732dcbcf7e977b35f6777f6c59a0ae00dbdc2358048afe3bce79dc35551005819ce3960aa4383bcefed78176a2bc4332e1eed44b211dbcd3e977f0f82c9919c35cc6b3f7d6d0df0957e4f777518f86c5f2ed779732c49d7ac4211c54d8ccf9e978c93fdf9ef8df23bf1a41d70ed2f6b51dcf81ef1fddbdb7a1290d1e15b464ebcf45ad2ebcbc461cd5f539f2d52f57a7305d994472bc924101bec6bc19ee768f6473e75d6cf2c527a6c7ae6102bf4f8590d366e591d5153ee0b082ab8a04fcf0eb0549d559fcc5fcf03482cd3b158638817c81b11e148dd338c2c27330502cfc7b6b68b25492f4b9f18e37512a9ffd6587a227bd13492e00559905f5b0caad9b1c59aee45cfe6ac534c6f18de3fa8ee2fd9cd634
\.


--
-- Data for Name: gaps; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.gaps (tenant, subscription, reason, cursor, first_position, first_salt, last_position, last_salt, events, "time", list) FROM stdin;
1	1986010704335594205	skipped	1	7757854313869313	536581773380253613	7757854313869313	536581773380253613	1	1894007400861	1
\.


--
-- Data for Name: heads; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.heads (tenant, "position", floor, pruned_position, pruned_salt, published_position, published_salt) FROM stdin;
1	7757854316634113	0	\N	\N	\N	\N
\.


--
-- Data for Name: host; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.host (version, master_key_id, copied_from, routines, release) FROM stdin;
2	e5ab25ed	\N	-7910357867476259329	0.1.0
\.


--
-- Data for Name: indexed_events; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.indexed_events (event_index, digest, "position", salt, bytes, tenant) FROM stdin;
\.


--
-- Data for Name: inherited_parts; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.inherited_parts (tenant, run, "position", next_sequence, lines) FROM stdin;
1	1986010705030219521	7	5	\\x313839343030373430313134300a72756e2e7374617274656409097b22776f726b666c6f774964223a226368696c64222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e737461727465640967617465097b226e6f64654964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c22617474656d7074223a307d0a696e746572727570742e7265717565737465640967617465097b226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436746e6b326767313935637273786637627a31642d32222c2264617461223a7b2261727469666163744964223a2267617465222c22617274696661637454797065223a226a736f6e222c227469746c65223a2267617465222c22616374696f6e73223a5b22616363657074222c2272656a656374225d7d7d0a6e6f64652e73757370656e6465640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f317133787436746e6b326767313935637273786637627a31642d32222c226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436746e6b326767313935637273786637627a31642d32227d0a313839343030373430313438360a696e746572727570742e7265736f6c7665640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f317133787436746e6b326767313935637273786637627a31642d32222c226b696e64223a22617070726f76616c222c22726573756d6556616c7565223a7b22616374696f6e223a2272656a656374227d2c227265736f6c7665644279223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d2c22616374696f6e223a2272656a656374222c226465636973696f6e223a2272656a6563746564227d0a
\.


--
-- Data for Name: lanes; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.lanes (tenant, subscription, node, version, cursor, failures, resumes, unanswered, delivered_to, failing_since, held_until, abandoned_to) FROM stdin;
1	1986010704335594205	1	1	7757854313926657	0	1		0	\N	\N	7757854313869313
1	1986010704375685854	1	2	7757854314070017	0	0		7757854314016769	1894007400899	\N	0
1	1986010704450054594	1	0	7757854314213377	0	0		0	\N	\N	0
1	1986010704457688873	1	0	7757854314213377	0	0		0	\N	\N	0
1	1986010704477218782	1	0	7757854314213377	0	0		0	\N	\N	0
\.


--
-- Data for Name: log; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.log (tenant, "position", salt, "time", source, source_seq, run, sequence, events, audience_tenant, addressee, audience_name, chat, lines) FROM stdin;
1	7757854313869313	536581773380253613	1894007400847	16	0	\N	\N	1	\N	\N	\N	f	\\x636f6d2e73686f702e736b697070656409097b227a223a313138303539313632303731373431313330333432342c2261223a224e554c205c75303030302c20746162205c7420616e6420f09f9880227d0a7e6b657909095a3164534a4d57636d36305051634d74594c454f52510a
1	7757854313926657	646321908922544831	1894007400861	16	1	\N	\N	1	1	\N		f	\\x636f6d2e6565702e737562736372697074696f6e2e67617009097b22737562736372697074696f6e5f6964223a227375625f31713378743674633071727078307738666d76303077677278222c22726561736f6e223a22736b6970706564222c22636f756e74223a312c2266697273745f6576656e745f6964223a226576745f3030367766713876396877303165776a6a38796e6d65787864222c226c6173745f6576656e745f6964223a226576745f3030367766713876396877303165776a6a38796e6d65787864227d0a
1	7757854314016769	560496479346548930	1894007400883	16	2	\N	\N	1	\N	\N	\N	f	\\x636f6d2e73686f702e7061696409097b227a223a313138303539313632303731373431313330333432342c2261223a224e554c205c75303030302c20746162205c7420616e6420f09f9880227d0a7e6b6579090956505f563847616e54314937486b54745149475356670a
1	7757854314070017	781215203521792060	1894007400896	16	3	\N	\N	1	\N	\N	\N	f	\\x636f6d2e73686f702e7061696409097b227a223a313138303539313632303731373431313330333432342c2261223a224e554c205c75303030302c20746162205c7420616e6420f09f9880227d0a7e6b657909096e5f355935414f4561516472306e6b72374c537548770a
1	7757854314192897	467753561342272972	1894007400926	16	4	\N	\N	1	\N	\N	\N	f	\\x636f6d2e73686f702e7061696409097b227a223a313138303539313632303731373431313330333432342c2261223a224e554c205c75303030302c20746162205c7420616e6420f09f9880227d0a7e6b657909094f74366c6e6c6246496f4178794676356168724778770a
1	7757854314213377	170872750262814882	1894007400931	16	5	\N	\N	1	\N	\N	\N	f	\\x636f6d2e73686f702e7061696409097b227a223a313138303539313632303731373431313330333432342c2261223a224e554c205c75303030302c20746162205c7420616e6420f09f9880227d0a7e6b657909094937356c475a49595762456a6d4a633471726f542d510a
1	7757854314426369	497919501697532883	1894007400983	17	0	\N	\N	1	\N	\N	\N	f	\\x757365722e7369676e557009097b227a223a313138303539313632303731373431313330333432342c2261223a224e554c205c75303030302c20746162205c7420616e6420f09f9880227d0a7e6b65790909417833496a513741785331526937776f73794c616b770a7e6174747269627574657309097b226964223a2231222c22736f75726365223a222f74696c6c2f37222c2274696d65223a22323032392d31322d33315432333a35393a35392b30313a3030222c22726567696f6e223a226575227d0a
1	7757854314455044	1132347601405831440	1894007400990	1	0	1986010704497832193	0	4	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a226563686f222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b2276616c7565223a7b227a223a313138303539313632303731373431313330333432342c2261223a224e554c205c75303030302c20746162205c7420616e6420f09f9880227d7d2c2274616773223a5b226669727374225d7d0a6e6f64652e73746172746564096f6e6c79097b226e6f64654964223a226f6e6c79222c22747970654964223a22636f72652e6e6f6f70222c22617474656d7074223a307d0a6e6f64652e636f6d706c65746564096f6e6c79097b226e6f64654964223a226f6e6c79222c226f757470757473223a7b7d2c226475726174696f6e4d73223a307d0a72756e2e636f6d706c6574656409097b226f757470757473223a7b2276616c7565223a7b227a223a313138303539313632303731373431313330333432342c2261223a224e554c205c75303030302c20746162205c7420616e6420f09f9880227d7d2c226475726174696f6e4d73223a307d0a
1	7757854314528772	936672537183166443	1894007401008	15	0	1986010704519782401	0	4	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a22747269676765726564222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a74726967676572222c227375626a6563744964223a22686f6f6b222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a22776f726b6c6f6164227d7d2c22696e70757473223a7b226279223a22686f6f6b227d2c226d65746164617461223a7b2274726967676572223a7b226e616d65223a22686f6f6b222c2274797065223a22776562686f6f6b227d7d7d0a6e6f64652e7374617274656409736179097b226e6f64654964223a22736179222c22747970654964223a22636f72652e6964656e74697479222c22617474656d7074223a307d0a6e6f64652e636f6d706c6574656409736179097b226e6f64654964223a22736179222c226f757470757473223a7b226279223a22686f6f6b227d2c226475726174696f6e4d73223a307d0a72756e2e636f6d706c6574656409097b226f757470757473223a7b226279223a22686f6f6b227d2c226475726174696f6e4d73223a307d0a
1	7757854314610692	526587303459251980	1894007401028	2	0	1986010704537406977	0	4	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a22766f7465222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e737461727465640967617465097b226e6f64654964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c22617474656d7074223a307d0a696e746572727570742e7265717565737465640967617465097b226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436746a31366b6731656b7067626b3679707372632d32222c2264617461223a7b2261727469666163744964223a2267617465222c22617274696661637454797065223a226a736f6e222c227469746c65223a2267617465222c22616374696f6e73223a5b22616363657074222c2272656a656374225d2c227265717569726564417070726f76616c73223a322c2272656a656374696f6e506f6c696379223a2273696e676c652d7665746f222c22617070726f766572734c697374223a5b22616e6e222c22626f62225d7d7d0a6e6f64652e73757370656e6465640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f317133787436746a31366b6731656b7067626b3679707372632d32222c226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436746a31366b6731656b7067626b3679707372632d32227d0a
1	7757854314655746	371145946658389099	1894007401039	3	0	1986010704550188289	0	2	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a226e617073222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e73746172746564096e6170097b226e6f64654964223a226e6170222c22747970654964223a22636f72652e64656c6179222c22617474656d7074223a307d0a7e6c6f6f70096e6170097b226c696d6974223a332c22636f6e63757272656e6379223a332c226974656d73223a5b312c322c335d7d0a7e70617373096e61703a30097b7d0a7e736c656570096e61703a30097b22756e74696c223a22323033302d30312d30375431303a31303a30312e3033395a227d0a7e70617373096e61703a31097b7d0a7e736c656570096e61703a31097b22756e74696c223a22323033302d30312d30375431303a31303a30312e3033395a227d0a7e70617373096e61703a32097b7d0a7e736c656570096e61703a32097b22756e74696c223a22323033302d30312d30375431303a31303a30312e3033395a227d0a
1	7757854314696706	629561324011524504	1894007401049	3	2	1986010704562713089	0	2	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a226e617073222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e73746172746564096e6170097b226e6f64654964223a226e6170222c22747970654964223a22636f72652e64656c6179222c22617474656d7074223a307d0a7e6c6f6f70096e6170097b226c696d6974223a332c22636f6e63757272656e6379223a332c226974656d73223a5b312c322c335d7d0a7e70617373096e61703a30097b7d0a7e736c656570096e61703a30097b22756e74696c223a22323033302d30312d30375431303a31303a30312e3034395a227d0a7e70617373096e61703a31097b7d0a7e736c656570096e61703a31097b22756e74696c223a22323033302d30312d30375431303a31303a30312e3034395a227d0a7e70617373096e61703a32097b7d0a7e736c656570096e61703a32097b22756e74696c223a22323033302d30312d30375431303a31303a30312e3034395a227d0a
1	7757854314749954	469115735090349062	1894007401062	4	0	1986010704572991489	0	2	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a2263616c6c6261636b222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e737461727465640974656c6c097b226e6f64654964223a2274656c6c222c22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c22617474656d7074223a307d0a
1	7757854314774532	469115735090349062	1894007401068	4	2	1986010704572991489	2	4	\N	\N	\N	f	\\x6e6f64652e636f6d706c657465640974656c6c097b226e6f64654964223a2274656c6c222c226f757470757473223a7b22737461747573223a3230302c2268656164657273223a7b22636f6e74656e742d6c656e677468223a22313536227d2c22626f6479223a2268747470733a2f2f66726f7a656e2e6578616d706c652f63616c6c6261636b732f5b52454441435445445d222c226c696e6b73223a7b7d7d2c226475726174696f6e4d73223a367d0a7e7365616c6564090941714261574e564d5a68413147384a456d3661733469796431394337584c4949706842535a7332386449734e6e4e46387047696454366943336d79517279576b497a6977713656446b38504d6f47686d4b76785072326e456b7a3058494f754743454d65424562676e69316b487530305a636c2f70615675534b58533938645a5841396f636d45576e6a4a347679446a537871396950437130546f344747623345797566305045684b66432f49477667694237796c775a746e723362746a4b364e4f564f74716f31785a3578333438326a2f585a6a763051526b6b514972684359544f68306d743873595a46515034546e41764d63374b69354578416b636d32495a2f716139526243386632566d727665547971674944696e3367584d73594b6c4e77372f76505a30346c3068754b6c62770a6e6f64652e737461727465640970616964097b226e6f64654964223a2270616964222c22747970654964223a22636f72652e696e74657272757074222c22617474656d7074223a307d0a696e746572727570742e7265717565737465640970616964097b226b696e64223a2265787465726e616c2d6576656e74222c226b6579223a2264656661756c742f696e745f317133787436746b33346a303164306e3238743639706830362d34222c2264617461223a7b226576656e7454797065223a2270616964222c22636f7272656c6174696f6e223a7b7d7d7d0a6e6f64652e73757370656e6465640970616964097b226e6f64654964223a2270616964222c22696e746572727570744964223a2264656661756c742f696e745f317133787436746b33346a303164306e3238743639706830362d34222c226b696e64223a2265787465726e616c2d6576656e74222c226b6579223a2264656661756c742f696e745f317133787436746b33346a303164306e3238743639706830362d34227d0a
1	7757854314881026	284607741752791496	1894007401094	6	0	1986010704606859521	0	2	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a22706172656e74222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e737461727465640963616c6c097b226e6f64654964223a2263616c6c222c22747970654964223a22636f72652e737562576f726b666c6f77222c22617474656d7074223a307d0a
1	7757854314909697	284607741752791496	1894007401101	6	2	1986010704606859521	2	1	\N	\N	\N	f	\\x6e6f64652e646973706174636865640963616c6c097b226368696c6452756e4964223a2264656661756c742f72756e5f317133787436746d6137666731736564723163676b6671656b222c226368696c64576f726b666c6f774964223a226368696c64227d0a
1	7757854314909698	916966357088067027	1894007401101	5	0	1986010704613981697	0	1	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a226368696c64222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a7e706172656e7409097b22706172656e74223a2264656661756c742f72756e5f317133787436746d33653438313777733137657372306d6538222c226465707468223a312c22666f6c6c6f7773223a2264656661756c742f72756e5f317133787436746d33653438313777733137657372306d6538227d0a
1	7757854314938371	916966357088067027	1894007401108	5	1	1986010704613981697	1	3	\N	\N	\N	f	\\x6e6f64652e737461727465640967617465097b226e6f64654964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c22617474656d7074223a307d0a696e746572727570742e7265717565737465640967617465097b226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436746d6137666731736564723163676b6671656b2d32222c2264617461223a7b2261727469666163744964223a2267617465222c22617274696661637454797065223a226a736f6e222c227469746c65223a2267617465222c22616374696f6e73223a5b22616363657074222c2272656a656374225d7d7d0a6e6f64652e73757370656e6465640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f317133787436746d6137666731736564723163676b6671656b2d32222c226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436746d6137666731736564723163676b6671656b2d32227d0a
1	7757854316527617	403879011255063137	1894007401496	5	22	1986010705030219521	5	0	\N	\N	\N	f	\\x7e666f726b656409097b226d6f6465223a227265747279222c22736f75726365223a2264656661756c742f72756e5f317133787436746e6b326767313935637273786637627a3164227d0a7e72656f70656e65640967617465097b226c6566746f766572223a226e6f7468696e67227d0a
1	7757854315016196	155371321660306776	1894007401127	5	4	1986010704643274497	0	4	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a226368696c64222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e737461727465640967617465097b226e6f64654964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c22617474656d7074223a307d0a696e746572727570742e7265717565737465640967617465097b226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436746e363564723134397a78636b3978677861722d32222c2264617461223a7b2261727469666163744964223a2267617465222c22617274696661637454797065223a226a736f6e222c227469746c65223a2267617465222c22616374696f6e73223a5b22616363657074222c2272656a656374225d7d7d0a6e6f64652e73757370656e6465640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f317133787436746e363564723134397a78636b3978677861722d32222c226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436746e363564723134397a78636b3978677861722d32227d0a
1	7757854315069444	330338164092042285	1894007401140	5	8	1986010704656810497	0	4	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a226368696c64222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e737461727465640967617465097b226e6f64654964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c22617474656d7074223a307d0a696e746572727570742e7265717565737465640967617465097b226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436746e6b326767313935637273786637627a31642d32222c2264617461223a7b2261727469666163744964223a2267617465222c22617274696661637454797065223a226a736f6e222c227469746c65223a2267617465222c22616374696f6e73223a5b22616363657074222c2272656a656374225d7d7d0a6e6f64652e73757370656e6465640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f317133787436746e6b326767313935637273786637627a31642d32222c226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436746e6b326767313935637273786637627a31642d32227d0a
1	7757854315139074	869795574136946201	1894007401157	7	0	1986010704671932417	0	2	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a22706179222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e7374617274656409706179097b226e6f64654964223a22706179222c22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c22617474656d7074223a307d0a7e7365637265747309097b7d0a7e7365616c65640909745a6b6d2f756a2f2b30766c457442354f4852384f5167717647686579482f6133446b39344a73336e4b637555553673323756754d762f3842333779757a366361697272785136586e7470725a587166644c49503243452f506569674b5a66526a4c5a3754694b436b306176544c313338727a414e496549355a6b6a362f4f34625175522f6f6a73657a533239534a4655352f36394e5332734b5546324e2f5a417672594b4f51634b4f4b374a5468430a
1	7757854315208706	818104634062545582	1894007401174	8	0	1986010704689594113	0	2	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a22756e646f222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e7374617274656409626f6f6b097b226e6f64654964223a22626f6f6b222c22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c22617474656d7074223a307d0a
1	7757854315225092	818104634062545582	1894007401178	8	2	1986010704689594113	2	4	\N	\N	\N	f	\\x6e6f64652e636f6d706c6574656409626f6f6b097b226e6f64654964223a22626f6f6b222c226f757470757473223a7b22737461747573223a3230302c2268656164657273223a7b22636f6e74656e742d6c656e677468223a223130227d2c22626f6479223a7b2273656174223a377d2c226c696e6b73223a7b7d7d2c226475726174696f6e4d73223a347d0a6e6f64652e737461727465640967617465097b226e6f64654964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c22617474656d7074223a307d0a696e746572727570742e7265717565737465640967617465097b226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f31713378743674706a617a723170706b78746a333663386e652d34222c2264617461223a7b2261727469666163744964223a2267617465222c22617274696661637454797065223a226a736f6e222c227469746c65223a2267617465222c22616374696f6e73223a5b22616363657074222c2272656a656374225d7d7d0a6e6f64652e73757370656e6465640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f31713378743674706a617a723170706b78746a333663386e652d34222c226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f31713378743674706a617a723170706b78746a333663386e652d34227d0a
1	7757854315282433	609548419218376118	1894007401192	14	0	1986010704709628673	0	1	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a227175657565222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a7e71756575656409097b226b6579223a22227d0a
1	7757854315319299	609548419218376118	1894007401201	14	1	1986010704709628673	1	3	\N	\N	\N	f	\\x7e61646d697474656409097b7d0a6e6f64652e737461727465640967617465097b226e6f64654964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c22617474656d7074223a307d0a696e746572727570742e7265717565737465640967617465097b226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f3171337874367471356563723167786364317634656b3164702d32222c2264617461223a7b2261727469666163744964223a2267617465222c22617274696661637454797065223a226a736f6e222c227469746c65223a2267617465222c22616374696f6e73223a5b22616363657074222c2272656a656374225d7d7d0a6e6f64652e73757370656e6465640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f3171337874367471356563723167786364317634656b3164702d32222c226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f3171337874367471356563723167786364317634656b3164702d32227d0a
1	7757854315413505	286571663231072872	1894007401224	14	4	1986010704745905921	0	1	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a227175657565222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a7e71756575656409097b226b6579223a22227d0a
1	7757854315450374	519904975935952855	1894007401233	10	0	1986010704752252161	0	6	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a226d61736b6564222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a7e7661727309097b2276617273223a7b2243415244223a22343234322d34323432227d7d0a6e6f64652e737461727465640963617264097b226e6f64654964223a2263617264222c22747970654964223a22636f72652e6964656e74697479222c22617474656d7074223a307d0a6e6f64652e636f6d706c657465640963617264097b226e6f64654964223a2263617264222c226f757470757473223a7b226e756d626572223a225b52454441435445445d227d2c226475726174696f6e4d73223a307d0a7e7365616c65640909724f497a6f724a523846637a434d4a716e7243466d33522b4449677142726d59364566653368324c49727972333939364138334a53793757386e684a594279353639636166466b47717531654a7256737a5470752b725a456d55522b494c2f46312f7048755a42706255537832536168717634447156670a6e6f64652e737461727465640967617465097b226e6f64654964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c22617474656d7074223a307d0a696e746572727570742e7265717565737465640967617465097b226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436747265333538316564726a74387173786e79712d34222c2264617461223a7b2261727469666163744964223a2267617465222c22617274696661637454797065223a226a736f6e222c227469746c65223a2267617465222c22616374696f6e73223a5b22616363657074222c2272656a656374225d7d7d0a6e6f64652e73757370656e6465640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f317133787436747265333538316564726a74387173786e79712d34222c226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436747265333538316564726a74387173786e79712d34227d0a
1	7757854315515908	789447395941302464	1894007401249	12	0	1986010704769132033	0	4	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a226177616974696e67222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a7e73696e636509097b226166746572223a373735373835343331353435303337347d0a6e6f64652e737461727465640973656e74097b226e6f64654964223a2273656e74222c22747970654964223a22636f72652e696e74657272757074222c22617474656d7074223a307d0a696e746572727570742e7265717565737465640973656e74097b226b696e64223a2265787465726e616c2d6576656e74222c226b6579223a2264656661756c742f696e745f317133787436747279363967316e7835653735397a306736302d32222c2264617461223a7b226576656e7454797065223a22636f6d2e73686f702e73656e74222c22636f7272656c6174696f6e223a7b227a223a313138303539313632303731373431313330333432342c2261223a224e554c205c75303030302c20746162205c7420616e6420f09f9880227d7d7d0a6e6f64652e73757370656e6465640973656e74097b226e6f64654964223a2273656e74222c22696e746572727570744964223a2264656661756c742f696e745f317133787436747279363967316e7835653735397a306736302d32222c226b696e64223a2265787465726e616c2d6576656e74222c226b6579223a2264656661756c742f696e745f317133787436747279363967316e7835653735397a306736302d32227d0a7e7761746368696e670973656e74097b22736f75726365223a2273686f70222c226576656e74223a22636f6d2e73686f702e73656e74222c226b657973223a5b2261222c227a225d2c22646967657374223a5b3130342c3131392c342c3135372c3137312c3233342c3230392c3133362c3131312c31392c3138332c31342c34332c35352c3230362c3137395d7d0a
1	7757854315601922	1066108814669319433	1894007401270	13	0	1986010704790311937	0	2	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a2266696c6564222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e7374617274656409676574097b226e6f64654964223a22676574222c22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c22617474656d7074223a307d0a7e7365637265747309097b7d0a7e7365616c65640909745a6b6d2f756a2f2b30766c457442354f4852384f5167717647686579482f6133446b39344a73336e4b637555553673323756754d762f3842333779757a366361697272785136586e7470725a587166644c49503243452f506569674b5a66526a4c5a3754694b436b306176544c313338727a414e496549355a6b6a362f4f34625175522f6f6a73657a533239534a4655352f36394e5332734b5546324e2f5a417672594b4f51634b4f4b374a5468430a
1	7757854315683844	1066108814669319433	1894007401290	13	2	1986010704790311937	2	4	\N	\N	\N	f	\\x6e6f64652e636f6d706c6574656409676574097b226e6f64654964223a22676574222c226f757470757473223a7b22737461747573223a3230302c2268656164657273223a7b22636f6e74656e742d6c656e677468223a223632227d2c22626f6479223a7b2266696c65223a2266696c655f336d65663372313162686b7433763470323062656370347873222c226e616d65223a2266696c65222c2274797065223a226170706c69636174696f6e2f6f637465742d73747265616d222c2273697a65223a36322c22736861323536223a2234626264373131303765323939663965376432346166326665313239383963633032363761643534386239316132666537663134663163653634383331386235227d2c226c696e6b73223a7b7d7d2c226475726174696f6e4d73223a32307d0a7e7365616c65640909646c7461713342385a4f666836486c35596962565038706a43425247624b6b544d6275383969317946645a3172624c2b514e2f596765734d6f786e456450423075716872525244526573734d722b374a354b58395346386d4e50432f48704d79367a654f6f7176364534347467410a6e6f64652e737461727465640967617465097b226e6f64654964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c22617474656d7074223a307d0a696e746572727570742e7265717565737465640967617465097b226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f31713378743674736a636e3031786a776d61363334653338392d34222c2264617461223a7b2261727469666163744964223a2267617465222c22617274696661637454797065223a226a736f6e222c227469746c65223a2267617465222c22616374696f6e73223a5b22616363657074222c2272656a656374225d7d7d0a6e6f64652e73757370656e6465640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f31713378743674736a636e3031786a776d61363334653338392d34222c226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f31713378743674736a636e3031786a776d61363334653338392d34227d0a
1	7757854316527618	330338164092042285	1894007401496	5	22	1986010704656810497	7	0	\N	\N	\N	f	\\x7e7265747269656409097b2272756e223a2264656661756c742f72756e5f317133787436763071363172316236707874386b3167346b31227d0a
1	7757854315794434	430515233049780110	1894007401317	11	0	1986010704839364609	0	2	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a226c617465222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e737461727465640974656c6c097b226e6f64654964223a2274656c6c222c22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c22617474656d7074223a307d0a
1	7757854315819012	430515233049780110	1894007401323	11	2	1986010704839364609	2	4	\N	\N	\N	f	\\x6e6f64652e636f6d706c657465640974656c6c097b226e6f64654964223a2274656c6c222c226f757470757473223a7b22737461747573223a3230302c2268656164657273223a7b22636f6e74656e742d6c656e677468223a22313536227d2c22626f6479223a2268747470733a2f2f66726f7a656e2e6578616d706c652f63616c6c6261636b732f5b52454441435445445d222c226c696e6b73223a7b7d7d2c226475726174696f6e4d73223a367d0a7e7365616c656409097955546a6534776f5338564851366f6f4254334b6161656c6e7567457779636b796a4e4e397567736f4f6a5a6b666f72386843525235746355314b4e78506e563772596e63384a332f7a66774d59714b3348687257656a365576595a7232534f574e617148425a78507248794251744d7a56425543544d5931333357472b4163305935635957654a386b49523641733865307a65475748385631737235684e774c532b414c3365382b39366b4c7371467a6e4a4635455743464e2f366536496c71364a6452654f37337950673551655a674378537445517958394e77386f682f5a315334696439684a567254776330346c2f686b6451542b53704d54434b39464748344a67754b2b453066617071544869375766443445675847306d6a494b436d63757a636c4a4153786d4b33306a3144510a6e6f64652e737461727465640967617465097b226e6f64654964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c22617474656d7074223a307d0a696e746572727570742e7265717565737465640967617465097b226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436747631356d30316279627a61623835373777652d34222c2264617461223a7b2261727469666163744964223a2267617465222c22617274696661637454797065223a226a736f6e222c227469746c65223a2267617465222c22616374696f6e73223a5b22616363657074222c2272656a656374225d7d7d0a6e6f64652e73757370656e6465640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f317133787436747631356d30316279627a61623835373777652d34222c226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436747631356d30316279627a61623835373777652d34227d0a
1	7757854315872260	527399791577138565	1894007401336	9	0	1986010704859611905	0	4	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a226c61726765222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a6e6f64652e73746172746564096c697374097b226e6f64654964223a226c697374222c22747970654964223a22636f72652e6964656e74697479222c22617474656d7074223a307d0a6e6f64652e636f6d706c65746564096c697374097b226e6f64654964223a226c697374222c226f757470757473223a7b226974656d73223a5b5b302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39395d2c5b302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39395d2c5b302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39395d2c5b302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39395d2c5b302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39395d2c5b302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39392c302c312c322c332c342c352c362c372c382c392c31302c31312c31322c31332c31342c31352c31362c31372c31382c31392c32302c32312c32322c32332c32342c32352c32362c32372c32382c32392c33302c33312c33322c33332c33342c33352c33362c33372c33382c33392c34302c34312c34322c34332c34342c34352c34362c34372c34382c34392c35302c35312c35322c35332c35342c35352c35362c35372c35382c35392c36302c36312c36322c36332c36342c36352c36362c36372c36382c36392c37302c37312c37322c37332c37342c37352c37362c37372c37382c37392c38302c38312c38322c38332c38342c38352c38362c38372c38382c38392c39302c39312c39322c39332c39342c39352c39362c39372c39382c39395d5d7d2c226475726174696f6e4d73223a307d0a6e6f64652e737461727465640962756c6b097b226e6f64654964223a2262756c6b222c22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c22617474656d7074223a307d0a7e6c6f6f700962756c6b097b226c696d6974223a362c22636f6e63757272656e6379223a362c226974656d734174223a7b226174223a5b227374657073222c226c697374222c226974656d73225d7d7d0a7e706173730962756c6b3a30097b7d0a7e706173730962756c6b3a31097b7d0a7e706173730962756c6b3a32097b7d0a7e706173730962756c6b3a33097b7d0a7e706173730962756c6b3a34097b7d0a7e706173730962756c6b3a35097b7d0a7e64656665727265640962756c6b3a33097b227175657565223a343132383930333035333831313235393732322c226279746573223a3632313736317d0a7e64656665727265640962756c6b3a34097b227175657565223a343132383930333035333831313235393732322c226279746573223a3632313736317d0a7e64656665727265640962756c6b3a35097b227175657565223a343132383930333035333831313235393732322c226279746573223a3632313736317d0a
1	7757854316236801	526587303459251980	1894007401425	2	4	1986010704537406977	4	1	\N	\N	\N	f	\\x6c6f672e617070656e6465640967617465097b226c6576656c223a22696e666f222c226d657373616765223a2260616e6e6020766f74656420616363657074222c226669656c6473223a7b22616374696f6e223a22616363657074222c22766f7465644279223a22616e6e222c22666565646261636b223a6e756c6c2c2265646974223a6e756c6c7d2c226e6f64654964223a2267617465227d0a7e766f74650967617465097b226279223a22616e6e222c22616374696f6e223a22616363657074222c226b6579223a226b65795f3931636564383264666538646262356237633939227d0a
1	7757854316265475	155371321660306776	1894007401432	5	12	1986010704643274497	4	3	\N	\N	\N	f	\\x696e746572727570742e7265736f6c7665640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f317133787436746e363564723134397a78636b3978677861722d32222c226b696e64223a22617070726f76616c222c22726573756d6556616c7565223a7b22616374696f6e223a2272656a656374227d2c227265736f6c7665644279223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d2c22616374696f6e223a2272656a656374222c226465636973696f6e223a2272656a6563746564227d0a6e6f64652e6661696c65640967617465097b226e6f64654964223a2267617465222c226572726f72223a7b22636f6465223a22617070726f76616c5f72656a6563746564222c226d657373616765223a2274686520617070726f76616c207761732072656a6563746564206279206061646d696e60222c2264657461696c73223a7b22726561736f6e223a2272656a6563746564222c22646563696465644279223a2261646d696e222c22666565646261636b223a6e756c6c2c22766f746573223a5b7b226279223a2261646d696e222c22616374696f6e223a2272656a656374222c22666565646261636b223a6e756c6c2c22636f756e746564223a747275657d5d7d2c22726574727961626c65223a66616c73657d2c22617474656d707473223a317d0a72756e2e6661696c656409097b226572726f72223a7b22636f6465223a22617070726f76616c5f72656a6563746564222c226d657373616765223a2274686520617070726f76616c207761732072656a6563746564206279206061646d696e60222c2264657461696c73223a7b22726561736f6e223a2272656a6563746564222c22646563696465644279223a2261646d696e222c22666565646261636b223a6e756c6c2c22766f746573223a5b7b226279223a2261646d696e222c22616374696f6e223a2272656a656374222c22666565646261636b223a6e756c6c2c22636f756e746564223a747275657d5d7d2c22726574727961626c65223a66616c73657d2c226475726174696f6e4d73223a3330352c226661696c65644e6f64654964223a2267617465227d0a
1	7757854316294147	430515233049780110	1894007401439	11	6	1986010704839364609	6	3	\N	\N	\N	f	\\x696e746572727570742e7265736f6c7665640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f317133787436747631356d30316279627a61623835373777652d34222c226b696e64223a22617070726f76616c222c22726573756d6556616c7565223a7b22616374696f6e223a2272656a656374227d2c227265736f6c7665644279223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d2c22616374696f6e223a2272656a656374222c226465636973696f6e223a2272656a6563746564227d0a6e6f64652e6661696c65640967617465097b226e6f64654964223a2267617465222c226572726f72223a7b22636f6465223a22617070726f76616c5f72656a6563746564222c226d657373616765223a2274686520617070726f76616c207761732072656a6563746564206279206061646d696e60222c2264657461696c73223a7b22726561736f6e223a2272656a6563746564222c22646563696465644279223a2261646d696e222c22666565646261636b223a6e756c6c2c22766f746573223a5b7b226279223a2261646d696e222c22616374696f6e223a2272656a656374222c22666565646261636b223a6e756c6c2c22636f756e746564223a747275657d5d7d2c22726574727961626c65223a66616c73657d2c22617474656d707473223a317d0a72756e2e6661696c656409097b226572726f72223a7b22636f6465223a22617070726f76616c5f72656a6563746564222c226d657373616765223a2274686520617070726f76616c207761732072656a6563746564206279206061646d696e60222c2264657461696c73223a7b22726561736f6e223a2272656a6563746564222c22646563696465644279223a2261646d696e222c22666565646261636b223a6e756c6c2c22766f746573223a5b7b226279223a2261646d696e222c22616374696f6e223a2272656a656374222c22666565646261636b223a6e756c6c2c22636f756e746564223a747275657d5d7d2c22726574727961626c65223a66616c73657d2c226475726174696f6e4d73223a3132322c226661696c65644e6f64654964223a2267617465227d0a
1	7757854316335105	430515233049780110	1894007401449	11	9	1986010704839364609	9	0	\N	\N	\N	f	\\x7e63616c6c6261636b0970616964097b227061796c6f6164223a7b2270616964223a377d7d0a
1	7757854316351490	572220303152680519	1894007401453	6	3	1986010704985361409	0	2	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a22706172656e74222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a7e636f6e6669677572656409097b22636f6e666967757261626c65223a7b2276657273696f6e223a312c2272756e223a7b22726563757273696f6e4c696d6974223a327d7d7d0a6e6f64652e737461727465640963616c6c097b226e6f64654964223a2263616c6c222c22747970654964223a22636f72652e737562576f726b666c6f77222c22617474656d7074223a307d0a
1	7757854316371969	572220303152680519	1894007401458	6	5	1986010704985361409	2	1	\N	\N	\N	f	\\x6e6f64652e646973706174636865640963616c6c097b226368696c6452756e4964223a2264656661756c742f72756e5f317133787436747a6765747231713570386d317a6e3339716b222c226368696c64576f726b666c6f774964223a226368696c64227d0a
1	7757854316371970	835075372580185843	1894007401458	5	15	1986010704989612801	0	1	\N	\N	\N	f	\\x72756e2e7374617274656409097b22776f726b666c6f774964223a226368696c64222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c22696e70757473223a7b7d7d0a7e636f6e6669677572656409097b22636f6e666967757261626c65223a7b2276657273696f6e223a312c2272756e223a7b22726563757273696f6e4c696d6974223a327d7d7d0a7e706172656e7409097b22706172656e74223a2264656661756c742f72756e5f317133787436747a636433303166773766616e7a6178336a37222c226465707468223a312c22666f6c6c6f7773223a2264656661756c742f72756e5f317133787436747a636433303166773766616e7a6178336a37222c226163636f756e74223a2264656661756c742f72756e5f317133787436747a636433303166773766616e7a6178336a37227d0a
1	7757854316388355	835075372580185843	1894007401462	5	16	1986010704989612801	1	3	\N	\N	\N	f	\\x7e7370656e7409097b227370656e74223a7b22746f6b656e73223a302c2272657472696573223a302c227374657073223a317d7d0a6e6f64652e737461727465640967617465097b226e6f64654964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c22617474656d7074223a307d0a696e746572727570742e7265717565737465640967617465097b226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436747a6765747231713570386d317a6e3339716b2d32222c2264617461223a7b2261727469666163744964223a2267617465222c22617274696661637454797065223a226a736f6e222c227469746c65223a2267617465222c22616374696f6e73223a5b22616363657074222c2272656a656374225d7d7d0a6e6f64652e73757370656e6465640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f317133787436747a6765747231713570386d317a6e3339716b2d32222c226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436747a6765747231713570386d317a6e3339716b2d32227d0a
1	7757854316486659	330338164092042285	1894007401486	5	19	1986010704656810497	4	3	\N	\N	\N	f	\\x696e746572727570742e7265736f6c7665640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f317133787436746e6b326767313935637273786637627a31642d32222c226b696e64223a22617070726f76616c222c22726573756d6556616c7565223a7b22616374696f6e223a2272656a656374227d2c227265736f6c7665644279223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d2c22616374696f6e223a2272656a656374222c226465636973696f6e223a2272656a6563746564227d0a6e6f64652e6661696c65640967617465097b226e6f64654964223a2267617465222c226572726f72223a7b22636f6465223a22617070726f76616c5f72656a6563746564222c226d657373616765223a2274686520617070726f76616c207761732072656a6563746564206279206061646d696e60222c2264657461696c73223a7b22726561736f6e223a2272656a6563746564222c22646563696465644279223a2261646d696e222c22666565646261636b223a6e756c6c2c22766f746573223a5b7b226279223a2261646d696e222c22616374696f6e223a2272656a656374222c22666565646261636b223a6e756c6c2c22636f756e746564223a747275657d5d7d2c22726574727961626c65223a66616c73657d2c22617474656d707473223a317d0a72756e2e6661696c656409097b226572726f72223a7b22636f6465223a22617070726f76616c5f72656a6563746564222c226d657373616765223a2274686520617070726f76616c207761732072656a6563746564206279206061646d696e60222c2264657461696c73223a7b22726561736f6e223a2272656a6563746564222c22646563696465644279223a2261646d696e222c22666565646261636b223a6e756c6c2c22766f746573223a5b7b226279223a2261646d696e222c22616374696f6e223a2272656a656374222c22666565646261636b223a6e756c6c2c22636f756e746564223a747275657d5d7d2c22726574727961626c65223a66616c73657d2c226475726174696f6e4d73223a3334362c226661696c65644e6f64654964223a2267617465227d0a
1	7757854316552195	403879011255063137	1894007401502	5	22	1986010705030219521	5	3	\N	\N	\N	f	\\x6e6f64652e737461727465640967617465097b226e6f64654964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c22617474656d7074223a317d0a696e746572727570742e7265717565737465640967617465097b226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436763071363172316236707874386b3167346b312d36222c2264617461223a7b2261727469666163744964223a2267617465222c22617274696661637454797065223a226a736f6e222c227469746c65223a2267617465222c22616374696f6e73223a5b22616363657074222c2272656a656374225d7d7d0a6e6f64652e73757370656e6465640967617465097b226e6f64654964223a2267617465222c22696e746572727570744964223a2264656661756c742f696e745f317133787436763071363172316236707874386b3167346b312d36222c226b696e64223a22617070726f76616c222c226b6579223a2264656661756c742f696e745f317133787436763071363172316236707874386b3167346b312d36227d0a
1	7757854316634113	629561324011524504	1894007401522	3	4	1986010704562713089	2	1	\N	\N	\N	f	\\x72756e2e70617573656409097b22647261696e506f6c696379223a22696d6d656469617465222c22696e7465727275707465644e6f64654964223a226e6170222c22696e746572727570746564417474656d7074223a317d0a
\.


--
-- Data for Name: nudges; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.nudges (node, kind, tenant, key, salt) FROM stdin;
\.


--
-- Data for Name: pruned_runs; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.pruned_runs (tenant, run) FROM stdin;
\.


--
-- Data for Name: queue; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.queue (tenant, run, key, workflow, per_lane, total, stage, lane, awaited_by) FROM stdin;
1	1986010704709628673	1	14	1	\N	2	\\xaf5570f5a1810b7af78caf4bc70a660f	\N
1	1986010704745905921	2	14	1	\N	0	\\xaf5570f5a1810b7af78caf4bc70a660f	\N
\.


--
-- Data for Name: receipts; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.receipts (tenant, created_at, slot, request, reply, event_positions, event_salts) FROM stdin;
1	1894007400847	\\xff800f5cfbf41d725f91d0919be21c2d	\\x17534a611e2b41c78310237018b38ef9	\\x	{7757854313869313}	{536581773380253613}
1	1894007400883	\\x2ec9507ca4ec13edfa3305426459879c	\\x4e5a8b6925833c94e845673274983145	\\x	{7757854314016769}	{560496479346548930}
1	1894007400896	\\xdf09c6c41e6e459c4ee421214df40b7a	\\x4e5a8b6925833c94e845673274983145	\\x	{7757854314070017}	{781215203521792060}
1	1894007400926	\\xe8c0c52a00280a75d1a311f1e40f40f9	\\x4e5a8b6925833c94e845673274983145	\\x	{7757854314192897}	{467753561342272972}
1	1894007400931	\\x76c16dc61511067a77d562196be32e44	\\x4e5a8b6925833c94e845673274983145	\\x	{7757854314213377}	{170872750262814882}
1	1894007400983	\\xd87494181e3ff3bae86bcbfe959a61a4	\\x74900a465f08c7d07273ab56382fa601	\\x	{7757854314426369}	{497919501697532883}
1	1894007400990	\\x057b5ef4f9434bf1385d0d7bf0977138	\\x12e96446a3cd8629791d5eef6e48b1ef	\\x0000c97b2272756e4964223a2264656661756c742f72756e5f317133787436746776657738317a647138346b673079743867222c22737461747573223a2272756e6e696e67222c226576656e747355726c223a222f72756e732f64656661756c747e324672756e5f317133787436746776657738317a647138346b6730797438672f6576656e7473222c2273746174757355726c223a222f72756e732f64656661756c747e324672756e5f317133787436746776657738317a647138346b673079743867227d	\N	\N
\.


--
-- Data for Name: revisions; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.revisions (tenant, workflow, number, created_at, definition, source) FROM stdin;
1	1	1	1894007400729	\\x7b226964223a226563686f222c226e616d65223a226563686f222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a226f6e6c79222c22747970654964223a22636f72652e6e6f6f70222c226e616d65223a226f6e6c79222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d5d2c226564676573223a5b5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b7b226e616d65223a2276616c7565222c2274797065223a226f626a656374227d5d2c226d65746164617461223a7b22637573746f6d50726f70657274696573223a7b227468726f7567686c696e65223a7b226f757470757473223a7b2276616c7565223a227b7b20696e707574732e76616c7565207d7d227d7d7d7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b22696e70757473223a207b2276616c7565223a20226f626a656374227d2c20227374657073223a207b226f6e6c79223a207b2274797065223a20226e6f6f70227d7d2c20226f757470757473223a207b2276616c7565223a20227b7b20696e707574732e76616c7565207d7d227d7d
1	2	1	1894007400740	\\x7b226964223a22766f7465222c226e616d65223a22766f7465222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c226e616d65223a2267617465222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b22617070726f766572734c697374223a5b22616e6e222c22626f62225d2c227265717569726564417070726f76616c73223a322c22616374696f6e73223a5b22616363657074222c2272656a656374225d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d5d2c226564676573223a5b5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b227374657073223a207b2267617465223a207b2274797065223a2022617070726f76616c222c2022617070726f76657273223a205b22616e6e222c2022626f62225d2c202271756f72756d223a20327d7d7d
1	3	1	1894007400747	\\x7b226964223a226e617073222c226e616d65223a226e617073222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a226e6170222c22747970654964223a22636f72652e64656c6179222c226e616d65223a226e6170222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b226d73223a333630303030307d2c22696e70757473223a7b7d2c2273657474696e6773223a7b22666f7245616368223a7b226974656d73223a5b312c322c335d2c22636f6e63757272656e6379223a337d7d7d5d2c226564676573223a5b5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b227374657073223a207b226e6170223a207b2274797065223a2022736c656570222c2022666f72223a20223168222c2022666f725f65616368223a205b312c20322c20335d2c2022636f6e63757272656e6379223a20337d7d7d
1	4	1	1894007400756	\\x7b226964223a2263616c6c6261636b222c226e616d65223a2263616c6c6261636b222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a2274656c6c222c22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c226e616d65223a2274656c6c222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b2275726c223a22687474703a2f2f3132372e302e302e313a32393432302f74656c6c222c226a736f6e223a227b7b2063616c6c6261636b5f75726c2827706169642729207d7d227d2c22696e70757473223a7b7d2c2273657474696e6773223a7b2274656d706c61746573223a747275657d7d2c7b226964223a2270616964222c22747970654964223a22636f72652e696e74657272757074222c226e616d65223a2270616964222c22706f736974696f6e223a7b2278223a302c2279223a3132307d2c22636f6e666967223a7b226b696e64223a2265787465726e616c2d6576656e74222c2264617461223a7b226576656e7454797065223a2270616964222c22636f7272656c6174696f6e223a7b7d7d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d5d2c226564676573223a5b7b226964223a226531222c22736f757263654e6f64654964223a2274656c6c222c227461726765744e6f64654964223a2270616964227d5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b227374657073223a207b2274656c6c223a207b2274797065223a202268747470222c202275726c223a2022687474703a2f2f3132372e302e302e313a32393432302f74656c6c222c20226a736f6e223a20227b7b2063616c6c6261636b5f75726c2827706169642729207d7d227d2c202270616964223a207b2274797065223a2022776169745f666f725f6576656e74222c20226166746572223a202274656c6c227d7d7d
1	5	1	1894007400763	\\x7b226964223a226368696c64222c226e616d65223a226368696c64222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c226e616d65223a2267617465222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b22616374696f6e73223a5b22616363657074222c2272656a656374225d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d5d2c226564676573223a5b5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b22637573746f6d50726f70657274696573223a7b227468726f7567686c696e65223a7b226f757470757473223a7b22616374696f6e223a227b7b2073746570732e676174652e616374696f6e207d7d227d7d7d7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b227374657073223a207b2267617465223a207b2274797065223a2022617070726f76616c227d7d2c20226f757470757473223a207b22616374696f6e223a20227b7b2073746570732e676174652e616374696f6e207d7d227d7d
1	6	1	1894007400775	\\x7b226964223a22706172656e74222c226e616d65223a22706172656e74222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a2263616c6c222c22747970654964223a22636f72652e737562576f726b666c6f77222c226e616d65223a2263616c6c222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b22776f726b666c6f774964223a226368696c64227d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d5d2c226564676573223a5b5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b227374657073223a207b2263616c6c223a207b2274797065223a2022776f726b666c6f77222c2022776f726b666c6f77223a20226368696c64227d7d7d
1	7	1	1894007400784	\\x7b226964223a22706179222c226e616d65223a22706179222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a22706179222c22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c226e616d65223a22706179222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b2275726c223a22687474703a2f2f3132372e302e302e313a32393432302f706179222c226a736f6e223a7b226b6579223a227b7b20736563726574732e4b4559207d7d227d2c2274696d656f75744d73223a38363430303030307d2c22696e70757473223a7b7d2c2273657474696e6773223a7b2274656d706c61746573223a747275657d7d5d2c226564676573223a5b5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b227374657073223a207b22706179223a207b2274797065223a202268747470222c202275726c223a2022687474703a2f2f3132372e302e302e313a32393432302f706179222c20226a736f6e223a207b226b6579223a20227b7b20736563726574732e4b4559207d7d227d2c202274696d656f7574223a20223164227d7d7d
1	8	1	1894007400790	\\x7b226964223a22756e646f222c226e616d65223a22756e646f222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a22626f6f6b222c22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c226e616d65223a22626f6f6b222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b2275726c223a22687474703a2f2f3132372e302e302e313a32393432302f626f6f6b222c226a736f6e223a7b2273656174223a377d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b22636f6d70656e73617465223a7b22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c226e616d65223a22636f6d70656e73617465222c22636f6e666967223a7b2275726c223a22687474703a2f2f3132372e302e302e313a32393432302f756e646f222c226a736f6e223a227b7b2073746570732e626f6f6b2e626f6479207d7d227d2c2273657474696e6773223a7b2274656d706c61746573223a747275657d7d7d7d2c7b226964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c226e616d65223a2267617465222c22706f736974696f6e223a7b2278223a302c2279223a3132307d2c22636f6e666967223a7b22616374696f6e73223a5b22616363657074222c2272656a656374225d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d5d2c226564676573223a5b7b226964223a226531222c22736f757263654e6f64654964223a22626f6f6b222c227461726765744e6f64654964223a2267617465227d5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b7d2c2273657474696e6773223a7b2274696d656f7574223a302c22636f6d70656e736174696f6e223a7b227472696767657273223a5b226e6f64652d6661696c757265222c2272756e2d63616e63656c222c226361702d627265616368225d7d7d7d	\\x7b227374657073223a207b22626f6f6b223a207b2274797065223a202268747470222c202275726c223a2022687474703a2f2f3132372e302e302e313a32393432302f626f6f6b222c20226a736f6e223a207b2273656174223a20377d2c2022636f6d70656e73617465223a207b2274797065223a202268747470222c202275726c223a2022687474703a2f2f3132372e302e302e313a32393432302f756e646f222c20226a736f6e223a20227b7b2073746570732e626f6f6b2e626f6479207d7d227d7d2c202267617465223a207b2274797065223a2022617070726f76616c222c20226166746572223a2022626f6f6b227d7d7d
1	9	1	1894007400795	\\x7b226964223a226c61726765222c226e616d65223a226c61726765222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a226c697374222c22747970654964223a22636f72652e6964656e74697479222c226e616d65223a226c697374222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b2276616c756573223a7b226974656d73223a227b7b205b72616e67652831303029202a2035305d202a2036207d7d227d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b2274656d706c61746573223a747275657d7d2c7b226964223a2262756c6b222c22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c226e616d65223a2262756c6b222c22706f736974696f6e223a7b2278223a302c2279223a3132307d2c22636f6e666967223a7b2275726c223a22687474703a2f2f3132372e302e302e313a32393432302f62756c6b222c226a736f6e223a227b7b2072616e67652831303030303029207d7d222c2274696d656f75744d73223a38363430303030307d2c22696e70757473223a7b7d2c2273657474696e6773223a7b2274656d706c61746573223a747275652c22666f7245616368223a7b226974656d73223a2273746570732e6c6973742e6974656d73222c22636f6e63757272656e6379223a362c22636f6c6c656374223a22726573756c742e626f64795b2d315d202b206974656d5b2d315d202b20696e646578227d7d7d5d2c226564676573223a5b7b226964223a226531222c22736f757263654e6f64654964223a226c697374222c227461726765744e6f64654964223a2262756c6b227d5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b227374657073223a207b226c697374223a207b2274797065223a2022736574222c202276616c756573223a207b226974656d73223a20227b7b205b72616e67652831303029202a2035305d202a2036207d7d227d7d2c202262756c6b223a207b2274797065223a202268747470222c202275726c223a2022687474703a2f2f3132372e302e302e313a32393432302f62756c6b222c20226a736f6e223a20227b7b2072616e67652831303030303029207d7d222c202274696d656f7574223a20223164222c20226166746572223a20226c697374222c2022636f6e63757272656e6379223a20362c2022666f725f65616368223a202273746570732e6c6973742e6974656d73222c2022636f6c6c656374223a2022726573756c742e626f64795b2d315d202b206974656d5b2d315d202b20696e646578227d7d7d
1	10	1	1894007400801	\\x7b226964223a226d61736b6564222c226e616d65223a226d61736b6564222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a2263617264222c22747970654964223a22636f72652e6964656e74697479222c226e616d65223a2263617264222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b2276616c756573223a7b226e756d626572223a227b7b20766172732e43415244207d7d2d3432227d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b2274656d706c61746573223a747275652c2273656e736974697665223a747275657d7d2c7b226964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c226e616d65223a2267617465222c22706f736974696f6e223a7b2278223a302c2279223a3132307d2c22636f6e666967223a7b22616374696f6e73223a5b22616363657074222c2272656a656374225d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d5d2c226564676573223a5b7b226964223a226531222c22736f757263654e6f64654964223a2263617264222c227461726765744e6f64654964223a2267617465227d5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b22637573746f6d50726f70657274696573223a7b227468726f7567686c696e65223a7b226f757470757473223a7b2273686f776e223a227b7b2073746570732e636172642e6e756d626572207c206c656e677468207d7d222c226d61736b6564223a226e6f2e207b7b2073746570732e636172642e6e756d626572207d7d227d7d7d7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b227374657073223a207b2263617264223a207b2274797065223a2022736574222c202276616c756573223a207b226e756d626572223a20227b7b20766172732e43415244207d7d2d3432227d2c202273656e736974697665223a20747275657d2c202267617465223a207b2274797065223a2022617070726f76616c222c20226166746572223a202263617264227d7d2c20226f757470757473223a207b2273686f776e223a20227b7b2073746570732e636172642e6e756d626572207c206c656e677468207d7d222c20226d61736b6564223a20226e6f2e207b7b2073746570732e636172642e6e756d626572207d7d227d7d
1	11	1	1894007400805	\\x7b226964223a226c617465222c226e616d65223a226c617465222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a2274656c6c222c22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c226e616d65223a2274656c6c222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b2275726c223a22687474703a2f2f3132372e302e302e313a32393432302f74656c6c222c226a736f6e223a227b7b2063616c6c6261636b5f75726c2827706169642729207d7d227d2c22696e70757473223a7b7d2c2273657474696e6773223a7b2274656d706c61746573223a747275657d7d2c7b226964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c226e616d65223a2267617465222c22706f736974696f6e223a7b2278223a302c2279223a3132307d2c22636f6e666967223a7b22616374696f6e73223a5b22616363657074222c2272656a656374225d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d2c7b226964223a2270616964222c22747970654964223a22636f72652e696e74657272757074222c226e616d65223a2270616964222c22706f736974696f6e223a7b2278223a302c2279223a3234307d2c22636f6e666967223a7b226b696e64223a2265787465726e616c2d6576656e74222c2264617461223a7b226576656e7454797065223a2270616964222c22636f7272656c6174696f6e223a7b7d7d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d5d2c226564676573223a5b7b226964223a226531222c22736f757263654e6f64654964223a2274656c6c222c227461726765744e6f64654964223a2267617465227d2c7b226964223a226532222c22736f757263654e6f64654964223a2267617465222c227461726765744e6f64654964223a2270616964227d5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b227374657073223a207b2274656c6c223a207b2274797065223a202268747470222c202275726c223a2022687474703a2f2f3132372e302e302e313a32393432302f74656c6c222c20226a736f6e223a20227b7b2063616c6c6261636b5f75726c2827706169642729207d7d227d2c202267617465223a207b2274797065223a2022617070726f76616c222c20226166746572223a202274656c6c227d2c202270616964223a207b2274797065223a2022776169745f666f725f6576656e74222c20226166746572223a202267617465227d7d7d
1	12	1	1894007400810	\\x7b226964223a226177616974696e67222c226e616d65223a226177616974696e67222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a2273656e74222c22747970654964223a22636f72652e696e74657272757074222c226e616d65223a2273656e74222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b226b696e64223a2265787465726e616c2d6576656e74222c2264617461223a7b226576656e7454797065223a22636f6d2e73686f702e73656e74222c22636f7272656c6174696f6e223a7b227a223a313138303539313632303731373431313330333432342c2261223a224e554c205c75303030302c20746162205c7420616e6420f09f9880227d7d2c226576656e74536f75726365223a2273686f70227d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d5d2c226564676573223a5b5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b227374657073223a207b2273656e74223a207b2274797065223a2022776169745f666f725f6576656e74222c2022736f75726365223a202273686f70222c20226576656e74223a2022636f6d2e73686f702e73656e74222c2022636f7272656c6174696f6e223a207b227a223a20313138303539313632303731373431313330333432342c202261223a20224e554c205c75303030302c20746162205c7420616e64205c75643833645c7564653030227d7d7d7d
1	13	1	1894007400816	\\x7b226964223a2266696c6564222c226e616d65223a2266696c6564222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a22676574222c22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c226e616d65223a22676574222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b2275726c223a22687474703a2f2f3132372e302e302e313a32393432302f66696c65222c226a736f6e223a7b227a223a313138303539313632303731373431313330333432342c2261223a224e554c205c75303030302c20746162205c7420616e6420f09f9880227d2c2261757468223a7b226f6175746832223a7b22746f6b656e5f75726c223a22687474703a2f2f3132372e302e302e313a32393432302f746f6b656e222c22636c69656e745f6964223a22617070222c22726566726573685f746f6b656e223a227b7b20736563726574732e4b4559207d7d227d7d2c22726573706f6e7365223a2266696c65222c22726174654c696d6974223a7b226b6579223a2266696c6573222c2272617465223a22312f3164227d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b2274656d706c61746573223a747275657d7d2c7b226964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c226e616d65223a2267617465222c22706f736974696f6e223a7b2278223a302c2279223a3132307d2c22636f6e666967223a7b22616374696f6e73223a5b22616363657074222c2272656a656374225d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d2c7b226964223a22707574222c22747970654964223a22636f72652e6f70656e776f702e687474702e6665746368222c226e616d65223a22707574222c22706f736974696f6e223a7b2278223a302c2279223a3234307d2c22636f6e666967223a7b2275726c223a22687474703a2f2f3132372e302e302e313a32393432302f66696c65222c22626f6479223a227b7b2073746570732e6765742e626f6479207d7d222c2261757468223a7b226f6175746832223a7b22746f6b656e5f75726c223a22687474703a2f2f3132372e302e302e313a32393432302f746f6b656e222c22636c69656e745f6964223a22617070222c22726566726573685f746f6b656e223a227b7b20736563726574732e4b4559207d7d227d7d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b2274656d706c61746573223a747275657d7d5d2c226564676573223a5b7b226964223a226531222c22736f757263654e6f64654964223a22676574222c227461726765744e6f64654964223a2267617465227d2c7b226964223a226532222c22736f757263654e6f64654964223a2267617465222c227461726765744e6f64654964223a22707574227d5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b227374657073223a207b22676574223a207b2274797065223a202268747470222c202275726c223a2022687474703a2f2f3132372e302e302e313a32393432302f66696c65222c20226a736f6e223a207b227a223a20313138303539313632303731373431313330333432342c202261223a20224e554c205c75303030302c20746162205c7420616e64205c75643833645c7564653030227d2c2022726573706f6e7365223a202266696c65222c202261757468223a207b226f6175746832223a207b22746f6b656e5f75726c223a2022687474703a2f2f3132372e302e302e313a32393432302f746f6b656e222c2022636c69656e745f6964223a2022617070222c2022726566726573685f746f6b656e223a20227b7b20736563726574732e4b4559207d7d227d7d2c2022726174655f6c696d6974223a207b226b6579223a202266696c6573222c202272617465223a2022312f3164227d7d2c202267617465223a207b2274797065223a2022617070726f76616c222c20226166746572223a2022676574227d2c2022707574223a207b2274797065223a202268747470222c20226166746572223a202267617465222c202275726c223a2022687474703a2f2f3132372e302e302e313a32393432302f66696c65222c2022626f6479223a20227b7b2073746570732e6765742e626f6479207d7d222c202261757468223a207b226f6175746832223a207b22746f6b656e5f75726c223a2022687474703a2f2f3132372e302e302e313a32393432302f746f6b656e222c2022636c69656e745f6964223a2022617070222c2022726566726573685f746f6b656e223a20227b7b20736563726574732e4b4559207d7d227d7d7d7d7d
1	14	1	1894007400820	\\x7b226964223a227175657565222c226e616d65223a227175657565222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a2267617465222c22747970654964223a22636f72652e617070726f76616c47617465222c226e616d65223a2267617465222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b22616374696f6e73223a5b22616363657074222c2272656a656374225d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d5d2c226564676573223a5b5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b22637573746f6d50726f70657274696573223a7b227468726f7567686c696e65223a7b22636f6e63757272656e6379223a317d7d7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b22636f6e63757272656e6379223a20312c20227374657073223a207b2267617465223a207b2274797065223a2022617070726f76616c227d7d7d
1	15	1	1894007400826	\\x7b226964223a22747269676765726564222c226e616d65223a22747269676765726564222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a22736179222c22747970654964223a22636f72652e6964656e74697479222c226e616d65223a22736179222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b2276616c756573223a7b226279223a227b7b20696e707574732e6279207d7d227d7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b2274656d706c61746573223a747275657d7d5d2c226564676573223a5b5d2c227472696767657273223a5b7b226964223a226461696c79222c2274797065223a227363686564756c65222c22636f6e666967223a7b2263726f6e223a2230203130202a202a202a222c22696e70757473223a7b226279223a226461696c79227d7d7d2c7b226964223a22726566756e64222c2274797065223a226576656e74222c22636f6e666967223a7b22736f75726365223a2273686f70222c227479706573223a22636f6d2e73686f702e726566756e646564222c22696e70757473223a7b226279223a22726566756e64227d7d7d2c7b226964223a22686f6f6b222c2274797065223a22776562686f6f6b222c22636f6e666967223a7b22766572696679223a7b22736368656d65223a22686d6163222c22736563726574223a224b4559222c22686561646572223a22782d6d6163227d2c22646564757065223a22747269676765722e626f6479222c22696e70757473223a7b226279223a22686f6f6b227d7d7d5d2c227661726961626c6573223a5b7b226e616d65223a226279222c2274797065223a22737472696e67227d5d2c226d65746164617461223a7b7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b22696e70757473223a207b226279223a2022737472696e67227d2c20227472696767657273223a207b226461696c79223a207b2274797065223a20227363686564756c65222c202263726f6e223a202230203130202a202a202a222c2022696e70757473223a207b226279223a20226461696c79227d7d2c2022726566756e64223a207b2274797065223a20226576656e74222c2022736f75726365223a202273686f70222c20227479706573223a2022636f6d2e73686f702e726566756e646564222c2022696e70757473223a207b226279223a2022726566756e64227d7d2c2022686f6f6b223a207b2274797065223a2022776562686f6f6b222c2022766572696679223a207b22736368656d65223a2022686d6163222c2022736563726574223a20224b4559222c2022686561646572223a2022782d6d6163227d2c2022646564757065223a2022747269676765722e626f6479222c2022696e70757473223a207b226279223a2022686f6f6b227d7d7d2c20227374657073223a207b22736179223a207b2274797065223a2022736574222c202276616c756573223a207b226279223a20227b7b20696e707574732e6279207d7d227d7d7d7d
1	2	2	1894007401542	\\x7b226964223a22766f7465222c226e616d65223a22766f7465222c2276657273696f6e223a22312e302e30222c226e6f646573223a5b7b226964223a226c61746572222c22747970654964223a22636f72652e6661696c222c226e616d65223a226c61746572222c22706f736974696f6e223a7b2278223a302c2279223a307d2c22636f6e666967223a7b7d2c22696e70757473223a7b7d2c2273657474696e6773223a7b7d7d5d2c226564676573223a5b5d2c227472696767657273223a5b5d2c227661726961626c6573223a5b5d2c226d65746164617461223a7b7d2c2273657474696e6773223a7b2274696d656f7574223a307d7d	\\x7b227374657073223a207b226c61746572223a207b2274797065223a20226661696c227d7d7d
\.


--
-- Data for Name: run_files; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.run_files (tenant, run, file) FROM stdin;
1	1986010704790311937	4195634942764961603
\.


--
-- Data for Name: run_summaries; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.run_summaries (tenant, run, summary) FROM stdin;
1	1986010704859611905	\\x7b2265746167223a225c22335c22222c22737461747573223a2272756e6e696e67222c22696e7465727275707473223a5b5d2c22736e617073686f74223a7b2272756e4964223a2264656661756c742f72756e5f31713378743674766d66677231656d646b6133717334316335222c22776f726b666c6f774964223a226c61726765222c22737461747573223a2272756e6e696e67222c226f776e6572223a7b2274656e616e74223a2264656661756c74222c227375626a656374223a7b22697373756572223a2275726e3a7468726f7567686c696e653a6170692d6b6579222c227375626a6563744964223a2261646d696e222c2274656e616e74223a2264656661756c74222c226c616e65223a226170692d6b6579222c226b696e64223a2275736572227d7d2c226576656e744c6f67536368656d6156657273696f6e223a332c22737461727465644174223a22323033302d30312d30375430393a31303a30312e3333365a222c22696e70757473223a7b7d2c227661726961626c6573223a7b7d2c226e6f6465537461746573223a7b226c697374223a7b22737461747573223a22636f6d706c65746564222c22617474656d707473223a317d2c2262756c6b223a7b22737461747573223a2272756e6e696e67222c22617474656d707473223a312c22706173736573223a7b22636f6d706c65746564223a302c226661696c6564223a302c2273757370656e646564223a307d7d7d2c22636f6d70656e736174696f6e537461747573223a226e6f6e65227d7d
\.


--
-- Data for Name: run_tags; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.run_tags (tenant, run, tag) FROM stdin;
1	1986010704497832193	\\xd1c71ee448dde774e93e5b23a4d471c4
\.


--
-- Data for Name: runs; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.runs (tenant, key, salt, workflow, revision, version, next_sequence, node, wake_at, ended_at, calling, status, scope, call_numbers, call_nodes, delivery, log_bytes, deferred_queue, deferred_since, deferred_bytes, root, descendants) FROM stdin;
1	1986010704497832193	1132347601405831440	1	1	1	4	1	\N	1894007400990	f	completed	\N	\N	\N	\N	530	\N	\N	\N	\N	0
1	1986010704519782401	936672537183166443	15	1	1	4	1	\N	1894007401008	f	completed	\N	\N	\N	\\x89b3ad97a1b5bdc61e5d8d756ec2cfb1	470	\N	\N	\N	\N	0
1	1986010704550188289	371145946658389099	3	1	1	2	1	1894011001039	\N	f	running	\N	\N	\N	\N	510	\N	\N	\N	\N	0
1	1986010704572991489	469115735090349062	4	1	2	6	1	\N	\N	f	waiting-external	\N	\N	\N	\N	1157	\N	\N	\N	\N	0
1	1986010704606859521	284607741752791496	6	1	2	3	1	\N	\N	f	running	\N	\N	\N	\N	373	\N	\N	\N	\N	1
1	1986010704613981697	916966357088067027	5	1	2	4	1	\N	\N	f	waiting-approval	\N	\N	\N	\N	740	\N	\N	\N	1986010704606859521	0
1	1986010704671932417	869795574136946201	7	1	1	2	1	\N	\N	t	running	\N	\N	\N	\N	472	\N	\N	\N	\N	0
1	1986010704689594113	818104634062545582	8	1	2	6	1	\N	\N	f	waiting-approval	\N	\N	\N	\N	843	\N	\N	\N	\N	0
1	1986010704709628673	609548419218376118	14	1	3	4	1	\N	\N	f	waiting-approval	\N	\N	\N	\N	654	\N	\N	\N	\N	0
1	1986010704745905921	286571663231072872	14	1	1	1	1	\N	\N	f	pending	\N	\N	\N	\N	214	\N	\N	\N	\N	0
1	1986010704752252161	519904975935952855	10	1	1	6	1	\N	\N	f	waiting-approval	\N	\N	\N	\N	947	\N	\N	\N	\N	0
1	1986010704769132033	789447395941302464	12	1	1	4	1	\N	\N	f	waiting-external	\N	\N	\N	\N	828	\N	\N	\N	\N	0
1	1986010704790311937	1066108814669319433	13	1	2	6	1	\N	\N	f	waiting-approval	\N	\N	\N	\N	1325	\N	\N	\N	\N	0
1	1986010704859611905	527399791577138565	9	1	1	4	1	\N	\N	t	running	\N	\N	\N	\N	87800	4128903053811259722	1894007401336	621761	\N	0
1	1986010704537406977	526587303459251980	2	1	2	5	1	\N	\N	f	waiting-approval	\N	\N	\N	\N	933	\N	\N	\N	\N	0
1	1986010704643274497	155371321660306776	5	1	2	7	1	\N	1894007401432	f	failed	\N	\N	\N	\N	1523	\N	\N	\N	\N	0
1	1986010704839364609	430515233049780110	11	1	4	9	1	\N	1894007401449	f	failed	\N	\N	\N	\N	2136	\N	\N	\N	\N	0
1	1986010704985361409	572220303152680519	6	1	2	3	1	\N	\N	f	running	\N	\N	\N	\N	444	\N	\N	\N	\N	1
1	1986010704989612801	835075372580185843	5	1	2	4	1	\N	\N	f	waiting-approval	\N	\N	\N	\N	914	\N	\N	\N	1986010704985361409	0
1	1986010704656810497	330338164092042285	5	1	3	7	1	\N	1894007401496	f	failed	\N	\N	\N	\N	1581	\N	\N	\N	\N	0
1	1986010705030219521	403879011255063137	5	1	2	8	1	\N	\N	f	waiting-approval	\N	\N	\N	\N	1497	\N	\N	\N	\N	0
1	1986010704562713089	629561324011524504	3	1	2	3	1	\N	\N	f	paused	\N	\N	\N	\N	599	\N	\N	\N	\N	0
\.


--
-- Data for Name: search_blocks; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.search_blocks (tenant, after, last, earliest, latest) FROM stdin;
\.


--
-- Data for Name: search_buckets; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.search_buckets (tenant, block, bucket, postings) FROM stdin;
\.


--
-- Data for Name: secrets; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.secrets (tenant, name, updated_at, sealed, hosts) FROM stdin;
1	KEY	1894007400720	\\x69d2265c871f676e4f4275bd8ef0353a35d4cb569e2943784169306d2e9037d1769123542b5832b4ec44c337ebc99b9c117e96d309422b1f674b0b44045a159d6536129e01f6a14e2db6495eac5f852040491bd3	*
\.


--
-- Data for Name: shared_state; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.shared_state (tenant, key, version, keep_until, value) FROM stdin;
1	\\x6add9e65bbbe0f7ee301a64619182640	1	1894093860875	\\x7b226461795f656e64735f6174223a22323033302d30312d30385430393a31303a30302e3837355a222c226d616465223a312c227265736572766564223a5b5b313938363031303730343337353638353835342c3730343534313739333430333339393733312c22323033302d30312d30375430393a31313a30302e3837355a225d5d7d
1	\\x1fd2685ecbb451ee67421222b968af1c	2	2051687401280	\\x78a1e0750aa55a5be624fa79c41bbd568cfbc7917810b83752416d4d7f205dfeff4dba9fda7475b07c7f0f1c2636d0e67e7c5780312b2900f91ed8d138cfd0fd614d2001512210ae405fe38a4c8b2e20423bf38c623a9dbe4bac9b2dd5cc12b4e35f882effe040d6fa7b7566294867d89098500b76446a3618f1ad0103fcff7913c306073d531e10b0e07af011dfe3839aaa69c523066c895146a927025988c698c054165c58a79eff13e5ed31e74d30977ea490a67be7cf0d91ca2b28da61a9dd805933b227238e8a0af67443658ca2505a5d571637ce58b7651b52e03c58f144dc13a4ab58a2db388ef4b32c23b065e088add7893b10759eadfbfbc3d9a225823f848f7c568990fe26915876df1efdef08814fdf1dd8d9e29700905a30d2809506d6f03d235a9fcfbda1f3f7a43c6b7082c549be081bfcca91bf7f296f35
1	\\x63fc616c80075f28d312e6f073102ca7	1	1894093802283	\\x397e5fd54385736bc47ec779a09d8e8a8877ed184f95934272938ecad933c121f72ea2b9ffdd19cf7f5c31a0707332e8975c4104c24e4544a9e79db0edfcd121e05156b20eadc1e0912fcb38ff231bb9f96674fa1cd2c68e6e4fd5dff33fbb15658985ba7052a7bbacfa3b69229c71362c1e86bc
\.


--
-- Data for Name: subscriptions; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.subscriptions (tenant, key, salt, feed, source, revision, ended_at, owner, identity, terms) FROM stdin;
1	1986010704335594205	31823881229452061	1	16	3	\N	admin	\N	\\x7b2273656c6563746f72223a7b22656570223a7b227479706573223a5b22636f6d2e73686f702e736b6970706564225d2c2266696c746572223a6e756c6c7d7d2c2275726c223a22687474703a2f2f3132372e302e302e313a32393432302f736b6970706564222c22737461747573223a22616374697665222c22726561736f6e223a6e756c6c2c22637265617465645f6174223a22323033302d30312d30375430393a31303a30302e3833325a222c226c65617365223a6e756c6c2c2273656372657473223a7b2263757272656e74223a226f6952576c322b3036365178347745776d5872503072676f344b7850446d446e776f306f596b683063565a79476e3658557230687842485673532b68715a587a704b5538634b784c61486861787276757562324138344c3332546d4d5338375463713762374f726d76487650734572544277653472455742222c2270726576696f7573223a6e756c6c7d2c22666f726d6174223a22656570222c2268656164657273223a6e756c6c2c226f665f637573746f6d6572223a66616c73652c227365745f62795f637573746f6d6572223a66616c73652c226d65746164617461223a6e756c6c2c2274696572223a6e756c6c2c2270726f6f6673223a6e756c6c2c226f726465726564223a66616c73652c22726174655f6c696d6974223a6e756c6c2c22726573756d6573223a312c22736b69705f746f223a373735373835343331333836393331332c227374617274223a312c22726573756d65645f756e61736b6564223a66616c73652c22737563636573736f72223a6e756c6c7d
1	1986010704375685854	704541793403399731	1	16	2	\N	acme	\\xe9caeee905864506a675c14867df6226	\\x7b2273656c6563746f72223a7b22656570223a7b227479706573223a5b22636f6d2e73686f702e70616964225d2c2266696c746572223a6e756c6c7d7d2c2275726c223a22687474703a2f2f3132372e302e302e313a32393432302f696e222c22737461747573223a22706175736564222c22726561736f6e223a6e756c6c2c22637265617465645f6174223a22323033302d30312d30375430393a31303a30302e3837305a222c226c65617365223a7b22657870697265735f6174223a22323033302d30322d30365430393a31303a30302e3837345a222c227761726e5f6174223a22323033302d30322d30335430393a31303a30302e3837345a227d2c2273656372657473223a7b2263757272656e74223a22314234676961673769654b6f7931585443684b646a4138454e41775842746147354a39514b634d746e41633864715057566c66565255715a766954387237614a4a5a715876765471347558796a6f384f504f6f6970624b735862692b2b4143334b685435454f386c442b7732676834363742593654497850222c2270726576696f7573223a6e756c6c7d2c22666f726d6174223a22656570222c2268656164657273223a6e756c6c2c226f665f637573746f6d6572223a747275652c227365745f62795f637573746f6d6572223a747275652c226d65746164617461223a6e756c6c2c2274696572223a6e756c6c2c2270726f6f6673223a6e756c6c2c226f726465726564223a66616c73652c22726174655f6c696d6974223a6e756c6c2c22726573756d6573223a302c22736b69705f746f223a302c227374617274223a373735373835343331333932363635372c22726573756d65645f756e61736b6564223a66616c73652c22737563636573736f72223a6e756c6c7d
1	1986010704450054594	253660396787886620	1	16	1	\N	entity/shop	\N	\\x7b2273656c6563746f72223a7b22656570223a7b227479706573223a5b22636f6d2e73686f702e6f776e225d2c2266696c746572223a6e756c6c7d7d2c2275726c223a22687474703a2f2f3132372e302e302e313a32393432302f6f776e222c22737461747573223a22616374697665222c22726561736f6e223a6e756c6c2c22637265617465645f6174223a22323033302d30312d30375430393a31303a30302e3934315a222c226c65617365223a6e756c6c2c2273656372657473223a7b2263757272656e74223a223261766f567a7565446e52516a5a4c447268325a6d624b684841505951616643775375574b57424e5270395a4a646771465244792f66362b702f39795331795a554f6c61646d4f724e62496b74664e50336c66396945574c473730556c66392b69476f5a377264785071385036356636754e667142664b72222c2270726576696f7573223a6e756c6c7d2c22666f726d6174223a22656570222c2268656164657273223a6e756c6c2c226f665f637573746f6d6572223a747275652c227365745f62795f637573746f6d6572223a66616c73652c226d65746164617461223a6e756c6c2c2274696572223a6e756c6c2c2270726f6f6673223a6e756c6c2c226f726465726564223a66616c73652c22726174655f6c696d6974223a6e756c6c2c22726573756d6573223a302c22736b69705f746f223a302c227374617274223a373735373835343331343231333337372c22726573756d65645f756e61736b6564223a66616c73652c22737563636573736f72223a6e756c6c7d
1	1986010704457688873	59452824170685453	1	17	2	\N	admin	\N	\\x7b2273656c6563746f72223a7b22656570223a7b227479706573223a5b222a225d2c2266696c746572223a6e756c6c7d7d2c2275726c223a22687474703a2f2f3132372e302e302e313a32393432302f726177222c22737461747573223a22706175736564222c22726561736f6e223a6e756c6c2c22637265617465645f6174223a22323033302d30312d30375430393a31303a30302e3934395a222c226c65617365223a6e756c6c2c2273656372657473223a7b2263757272656e74223a2248555531564d6b2f68784c31645a54464c3337456c76366a416157592b664a3038412b4c6e6c49765742792b79364f48594f7937386c6850503363713064744f7a54683650766d584951494d72437478347a3775324676706c48447a6c5262465648333677547978616530715452776d2b64696d2b785566222c2270726576696f7573223a6e756c6c7d2c22666f726d6174223a22726177222c2268656164657273223a7b226e616d6573223a5b22582d546f6b656e225d2c2276616c756573223a224254497833585a2f6c2f45647a68547831564c72442f506450434b48727a506575366576776242466b726f636b6d63624431634572436b4e6f2f434b626a31696c574d69627a66316e3167766f364178426f7032515a546635396d3055736c73227d2c226f665f637573746f6d6572223a66616c73652c227365745f62795f637573746f6d6572223a66616c73652c226d65746164617461223a6e756c6c2c2274696572223a6e756c6c2c2270726f6f6673223a6e756c6c2c226f726465726564223a66616c73652c22726174655f6c696d6974223a6e756c6c2c22726573756d6573223a302c22736b69705f746f223a302c227374617274223a373735373835343331343231333337372c22726573756d65645f756e61736b6564223a66616c73652c22737563636573736f72223a6e756c6c7d
1	1986010704477218782	322234689458345951	1	17	2	\N	admin	\N	\\x7b2273656c6563746f72223a7b22656570223a7b227479706573223a5b222a225d2c2266696c746572223a6e756c6c7d7d2c2275726c223a22687474703a2f2f3132372e302e302e313a32393432302f636c6f75646576656e7473222c22737461747573223a22706175736564222c22726561736f6e223a6e756c6c2c22637265617465645f6174223a22323033302d30312d30375430393a31303a30302e3936375a222c226c65617365223a6e756c6c2c2273656372657473223a7b2263757272656e74223a2236366f4375394e6449487750774b55355a643158424a43496a577366754e6b56514f706a76376547456475734a766545764f4b75716e2b4b30514458794e63637575347374486c472f7a6753516b556c6948765151756444467036343278684c514c616945396d776c6445767a79754f4d434d41345a325a222c2270726576696f7573223a6e756c6c7d2c22666f726d6174223a22636c6f75646576656e7473222c2268656164657273223a7b226e616d6573223a5b22582d546f6b656e225d2c2276616c756573223a2279474c414748534a3037552b42474957575679636d4f304532514556507652534931442b507157647779584d334c6f5452704c6c4369344a7131305a6949434770493930634d78396475533958334f7254494444756f5853767651366148572b227d2c226f665f637573746f6d6572223a66616c73652c227365745f62795f637573746f6d6572223a66616c73652c226d65746164617461223a6e756c6c2c2274696572223a6e756c6c2c2270726f6f6673223a6e756c6c2c226f726465726564223a66616c73652c22726174655f6c696d6974223a6e756c6c2c22726573756d6573223a302c22736b69705f746f223a302c227374617274223a373735373835343331343231333337372c22726573756d65645f756e61736b6564223a66616c73652c22737563636573736f72223a6e756c6c7d
\.


--
-- Data for Name: tenants; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.tenants (key, name) FROM stdin;
1	default
\.


--
-- Data for Name: trigger_counts; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.trigger_counts (tenant, workflow, name, reason, count, last_at, message, write_id) FROM stdin;
1	15	hook	duplicate	1	1894007401024	\\x7468652064656c69766572792068617320616c72656164792073746172746564207468652072756e2064656661756c742f72756e5f31713378743674686763723031737a7874707077746e377a62	669963372266983151
\.


--
-- Data for Name: triggers; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.triggers (tenant, workflow, key, revision, source, mark, due_at, node, name, terms) FROM stdin;
1	15	1	1	\N	1894010400000	1894010400000	1	daily	\\xaeb50604657b959413db7f9c373d82cc
1	15	2	1	16	7757854314213377	\N	1	refund	\\x9a358ab323787af8363d09a2c185bb2a
\.


--
-- Data for Name: undelivered; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.undelivered (tenant, list, "position", salt) FROM stdin;
1	1	7757854313869313	536581773380253613
\.


--
-- Data for Name: vars; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.vars (tenant, name, updated_at, value) FROM stdin;
1	CARD	1894007400723	\\x22343234322d3432343222
\.


--
-- Data for Name: watches; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.watches (run, digest, tenant, event_index, mark, missed, is_due) FROM stdin;
1986010704769132033	\\x6877049dabead1886f13b70e2b37ceb3	1	\\x86e4666f7d9c1ee510929a1349853630	7757854315450374	\N	f
\.


--
-- Data for Name: workflows; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.workflows (tenant, entity, current, latest, updated_at) FROM stdin;
1	1	1	1	1894007400729
1	3	1	1	1894007400747
1	4	1	1	1894007400756
1	5	1	1	1894007400763
1	6	1	1	1894007400775
1	7	1	1	1894007400784
1	8	1	1	1894007400790
1	9	1	1	1894007400795
1	10	1	1	1894007400801
1	11	1	1	1894007400805
1	12	1	1	1894007400810
1	13	1	1	1894007400816
1	14	1	1	1894007400820
1	15	1	1	1894007400826
1	2	2	2	1894007401542
\.


--
-- Data for Name: writers; Type: TABLE DATA; Schema: throughline; Owner: -
--

COPY throughline.writers (id, batch, seen_at) FROM stdin;
-1	0	2027-01-04 17:11:02.641891+00
1	93	2027-01-04 17:11:03.542915+00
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

SELECT pg_catalog.setval('throughline.entities_key_seq', 17, true);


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
-- Name: account_runs account_runs_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.account_runs
    ADD CONSTRAINT account_runs_pkey PRIMARY KEY (tenant, run);


--
-- Name: accounts accounts_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.accounts
    ADD CONSTRAINT accounts_pkey PRIMARY KEY (tenant, key);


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
-- Name: erased_firings erased_firings_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.erased_firings
    ADD CONSTRAINT erased_firings_pkey PRIMARY KEY (tenant, delivery);


--
-- Name: event_indexes event_indexes_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.event_indexes
    ADD CONSTRAINT event_indexes_pkey PRIMARY KEY (id);


--
-- Name: file_chunks file_chunks_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.file_chunks
    ADD CONSTRAINT file_chunks_pkey PRIMARY KEY (tenant, file, number);


--
-- Name: files files_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.files
    ADD CONSTRAINT files_pkey PRIMARY KEY (tenant, key);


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
-- Name: indexed_events indexed_events_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.indexed_events
    ADD CONSTRAINT indexed_events_pkey PRIMARY KEY (event_index, digest, "position");


--
-- Name: inherited_parts inherited_parts_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.inherited_parts
    ADD CONSTRAINT inherited_parts_pkey PRIMARY KEY (tenant, run, "position");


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
-- Name: pruned_runs pruned_runs_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.pruned_runs
    ADD CONSTRAINT pruned_runs_pkey PRIMARY KEY (tenant, run);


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
-- Name: run_files run_files_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.run_files
    ADD CONSTRAINT run_files_pkey PRIMARY KEY (tenant, run, file);


--
-- Name: run_summaries run_summaries_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.run_summaries
    ADD CONSTRAINT run_summaries_pkey PRIMARY KEY (tenant, run);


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
-- Name: search_blocks search_blocks_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.search_blocks
    ADD CONSTRAINT search_blocks_pkey PRIMARY KEY (tenant, after);


--
-- Name: search_buckets search_buckets_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.search_buckets
    ADD CONSTRAINT search_buckets_pkey PRIMARY KEY (tenant, block, bucket);


--
-- Name: secrets secrets_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.secrets
    ADD CONSTRAINT secrets_pkey PRIMARY KEY (tenant, name);


--
-- Name: shared_state shared_state_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.shared_state
    ADD CONSTRAINT shared_state_pkey PRIMARY KEY (tenant, key);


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
-- Name: trigger_counts trigger_counts_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.trigger_counts
    ADD CONSTRAINT trigger_counts_pkey PRIMARY KEY (tenant, workflow, name, reason);


--
-- Name: triggers triggers_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.triggers
    ADD CONSTRAINT triggers_pkey PRIMARY KEY (tenant, workflow, name);


--
-- Name: undelivered undelivered_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.undelivered
    ADD CONSTRAINT undelivered_pkey PRIMARY KEY (tenant, list, "position");


--
-- Name: vars vars_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.vars
    ADD CONSTRAINT vars_pkey PRIMARY KEY (tenant, name);


--
-- Name: watches watches_pkey; Type: CONSTRAINT; Schema: throughline; Owner: -
--

ALTER TABLE ONLY throughline.watches
    ADD CONSTRAINT watches_pkey PRIMARY KEY (run, tenant, digest);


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
-- Name: account_runs_by_account; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX account_runs_by_account ON throughline.account_runs USING btree (tenant, account);


--
-- Name: api_keys_by_expiry; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX api_keys_by_expiry ON throughline.api_keys USING btree (tenant, name, expires_at, key) WHERE (revoked_at IS NULL);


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
-- Name: attempts_with_body; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX attempts_with_body ON throughline.attempts USING btree (salt) WHERE (response_body IS NOT NULL);


--
-- Name: deliveries_by_due; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX deliveries_by_due ON throughline.deliveries USING btree (tenant, subscription, due, key);


--
-- Name: deliveries_by_event; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX deliveries_by_event ON throughline.deliveries USING btree ("position", tenant, subscription);


--
-- Name: erased_firings_by_age; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX erased_firings_by_age ON throughline.erased_firings USING btree (ended_at);


--
-- Name: event_indexes_by_age; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX event_indexes_by_age ON throughline.event_indexes USING btree (kept_to);


--
-- Name: event_indexes_due; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX event_indexes_due ON throughline.event_indexes USING btree (id) WHERE is_due;


--
-- Name: event_indexes_idle; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX event_indexes_idle ON throughline.event_indexes USING btree (source, tenant) WHERE (NOT is_due);


--
-- Name: files_idle; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX files_idle ON throughline.files USING btree (idle_since, key) WHERE (idle_since IS NOT NULL);


--
-- Name: gaps_by_list; Type: INDEX; Schema: throughline; Owner: -
--

CREATE UNIQUE INDEX gaps_by_list ON throughline.gaps USING btree (tenant, list) WHERE (list IS NOT NULL);


--
-- Name: gaps_by_start; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX gaps_by_start ON throughline.gaps USING btree (first_position) WHERE (list IS NOT NULL);


--
-- Name: indexed_events_by_age; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX indexed_events_by_age ON throughline.indexed_events USING btree (tenant, "position");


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
-- Name: queue_awaited; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX queue_awaited ON throughline.queue USING btree (tenant, key) WHERE ((awaited_by IS NOT NULL) AND (stage < 2));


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
-- Name: run_files_by_file; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX run_files_by_file ON throughline.run_files USING btree (file, tenant);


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

CREATE INDEX runs_calling ON throughline.runs USING btree (node, key) WHERE calling;


--
-- Name: runs_calling_elsewhere; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX runs_calling_elsewhere ON throughline.runs USING btree (key) WHERE (calling AND (call_nodes IS NOT NULL));


--
-- Name: runs_deferred; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX runs_deferred ON throughline.runs USING btree (node, tenant, deferred_queue, deferred_since, key) WHERE (deferred_queue IS NOT NULL);


--
-- Name: shared_state_by_age; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX shared_state_by_age ON throughline.shared_state USING btree (keep_until);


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
-- Name: subscriptions_ended_by_source; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX subscriptions_ended_by_source ON throughline.subscriptions USING btree (feed, source) WHERE (ended_at IS NOT NULL);


--
-- Name: triggers_by_due; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX triggers_by_due ON throughline.triggers USING btree (due_at, key) WHERE (due_at IS NOT NULL);


--
-- Name: triggers_idle; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX triggers_idle ON throughline.triggers USING btree (tenant, source) WHERE (due_at IS NULL);


--
-- Name: watches_due; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX watches_due ON throughline.watches USING btree (run) WHERE is_due;


--
-- Name: watches_idle; Type: INDEX; Schema: throughline; Owner: -
--

CREATE INDEX watches_idle ON throughline.watches USING btree (event_index, digest, mark) WHERE (NOT is_due);


--
-- Name: attempts fence; Type: TRIGGER; Schema: throughline; Owner: -
--

CREATE TRIGGER fence BEFORE DELETE ON throughline.attempts FOR EACH STATEMENT WHEN ((current_setting('throughline.format_checked'::text, true) IS DISTINCT FROM 'yes'::text)) EXECUTE FUNCTION throughline.refuse_format_1();


--
-- Name: entities fence; Type: TRIGGER; Schema: throughline; Owner: -
--

CREATE TRIGGER fence BEFORE INSERT ON throughline.entities FOR EACH STATEMENT WHEN ((current_setting('throughline.format_checked'::text, true) IS DISTINCT FROM 'yes'::text)) EXECUTE FUNCTION throughline.refuse_format_1();


--
-- Name: gaps fence; Type: TRIGGER; Schema: throughline; Owner: -
--

CREATE TRIGGER fence BEFORE DELETE ON throughline.gaps FOR EACH STATEMENT WHEN ((current_setting('throughline.format_checked'::text, true) IS DISTINCT FROM 'yes'::text)) EXECUTE FUNCTION throughline.refuse_format_1();


--
-- Name: host fence; Type: TRIGGER; Schema: throughline; Owner: -
--

CREATE TRIGGER fence BEFORE UPDATE OF master_key_id ON throughline.host FOR EACH STATEMENT WHEN ((current_setting('throughline.format_checked'::text, true) IS DISTINCT FROM 'yes'::text)) EXECUTE FUNCTION throughline.refuse_format_1();


--
-- Name: lanes fence; Type: TRIGGER; Schema: throughline; Owner: -
--

CREATE TRIGGER fence BEFORE UPDATE OF node ON throughline.lanes FOR EACH STATEMENT WHEN ((current_setting('throughline.format_checked'::text, true) IS DISTINCT FROM 'yes'::text)) EXECUTE FUNCTION throughline.refuse_format_1();


--
-- Name: receipts fence; Type: TRIGGER; Schema: throughline; Owner: -
--

CREATE TRIGGER fence BEFORE DELETE ON throughline.receipts FOR EACH STATEMENT WHEN ((current_setting('throughline.format_checked'::text, true) IS DISTINCT FROM 'yes'::text)) EXECUTE FUNCTION throughline.refuse_format_1();


--
-- Name: runs fence; Type: TRIGGER; Schema: throughline; Owner: -
--

CREATE TRIGGER fence BEFORE DELETE ON throughline.runs FOR EACH STATEMENT WHEN ((current_setting('throughline.format_checked'::text, true) IS DISTINCT FROM 'yes'::text)) EXECUTE FUNCTION throughline.refuse_format_1();


--
-- Name: subscriptions fence; Type: TRIGGER; Schema: throughline; Owner: -
--

CREATE TRIGGER fence BEFORE DELETE ON throughline.subscriptions FOR EACH STATEMENT WHEN ((current_setting('throughline.format_checked'::text, true) IS DISTINCT FROM 'yes'::text)) EXECUTE FUNCTION throughline.refuse_format_1();


--
-- Name: tenants fence; Type: TRIGGER; Schema: throughline; Owner: -
--

CREATE TRIGGER fence BEFORE INSERT ON throughline.tenants FOR EACH STATEMENT WHEN ((current_setting('throughline.format_checked'::text, true) IS DISTINCT FROM 'yes'::text)) EXECUTE FUNCTION throughline.refuse_format_1();


--
-- Name: writers fence; Type: TRIGGER; Schema: throughline; Owner: -
--

CREATE TRIGGER fence BEFORE INSERT ON throughline.writers FOR EACH STATEMENT WHEN ((current_setting('throughline.format_checked'::text, true) IS DISTINCT FROM 'yes'::text)) EXECUTE FUNCTION throughline.refuse_format_1();


--
-- PostgreSQL database dump complete
--


