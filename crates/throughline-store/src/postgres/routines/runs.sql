-- Writes runs.

CREATE FUNCTION write_run(t bigint, at bigint, this_node bigint, c jsonb, texts bytea[], base integer)
RETURNS text LANGUAGE plpgsql AS $$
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

-- Returns the conflict with a live run in the scope, if there is one.
CREATE FUNCTION active_in_scope(t bigint, wanted bytea) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT format('scope %s %s', key, salt) FROM runs
            WHERE tenant = t AND scope = wanted AND ended_at IS NULL ORDER BY key LIMIT 1);
END $$;

-- Checks all parts of a `MultiWrite` before it writes any. `apply_batch` adds the entries.
CREATE FUNCTION write_multi(t bigint, at bigint, this_node bigint, c jsonb, texts bytea[], base integer)
RETURNS text LANGUAGE plpgsql AS $$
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

CREATE FUNCTION are_as_expected(t bigint, parts jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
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
