-- Group commit. A whole batch is one statement, so the server runs it to its end and commits without
-- hearing from the node again, and a node that freezes holds no lock.
--
-- A batch first locks the `heads` rows of its tenants, in order. So one tenant's changes are
-- serialized, as under SQLite's single writer, and two batches cannot deadlock on runs or idempotency
-- keys.
--
-- Each kind of write has a function, which checks its preconditions before it writes anything, and
-- returns null or the name of a conflict. In all of them `t` is the tenant, `at` the change's time, and
-- `c` the change as changes.rs encodes it. A change's large texts start at `texts[base + 1]`.
--
-- `conflicts` has an element for each change. The other arrays have one for each entry of a change that
-- succeeded; `follows` is null for an event that was not added because its key was known. A node of
-- format 1 passes only four arguments.
CREATE PROCEDURE commit_batch(
    this_node bigint, batch_number bigint, tenant_keys bigint[], changes jsonb,
    texts bytea[] = NULL, schema_id bigint[] = '{1}',
    INOUT conflicts text[] = NULL, INOUT positions bigint[] = NULL, INOUT salts bigint[] = NULL,
    INOUT follows bigint[] = NULL, INOUT sources bigint[] = NULL, INOUT source_seqs bigint[] = NULL,
    INOUT any_trigger_due boolean = NULL, INOUT any_index_due boolean = NULL
) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM throughline.require_schema(schema_id);
    SELECT * INTO conflicts, positions, salts, follows, sources, source_seqs, any_trigger_due, any_index_due
    FROM throughline.apply_batch(this_node, batch_number, tenant_keys, changes, texts);
    -- Otherwise the server would hold the locks until it had sent the results to the node.
    COMMIT;
END $$;

-- Separate from `commit_batch`, since a routine with `SET` clauses cannot commit.
CREATE FUNCTION apply_batch(
    this_node bigint, batch_number bigint, tenant_keys bigint[], changes jsonb, texts bytea[],
    OUT conflicts text[], OUT positions bigint[], OUT salts bigint[], OUT follows bigint[],
    OUT sources bigint[], OUT source_seqs bigint[], OUT any_trigger_due boolean, OUT any_index_due boolean
) LANGUAGE plpgsql
SET search_path = throughline
SET lock_timeout = '4s'
-- Plans are kept for the session, and one made while a table was empty must still use its index.
SET enable_seqscan = off
SET plan_cache_mode = force_generic_plan
SET jit = off
AS $$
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
END $$;

-- Runs the statements of a rare write in order, up to the first precondition that finds no row.
CREATE FUNCTION execute_statements(statements jsonb) RETURNS text LANGUAGE plpgsql AS $$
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

-- Runs a `Statement` of statement.rs, and returns how many rows it found or changed.
CREATE FUNCTION execute_statement(statement jsonb) RETURNS bigint
LANGUAGE plpgsql SET search_path = throughline AS $$
DECLARE
    affected bigint;
BEGIN
    EXECUTE statement->>'sql' USING statement->'args';
    GET DIAGNOSTICS affected = ROW_COUNT;
    RETURN affected;
END $$;

-- Fences a node's batches up to this number. Returns false if the batch has already committed or been
-- fenced. A node that lost the reply to a batch calls this too: it waits for the batch if that is
-- running, and otherwise keeps it from ever starting, so whatever the node reads next is final.
CREATE FUNCTION advance_writer(this_node bigint, batch_number bigint) RETURNS boolean
LANGUAGE plpgsql SET search_path = throughline AS $$
BEGIN
    INSERT INTO writers AS w VALUES (this_node, batch_number)
    ON CONFLICT (id) DO UPDATE SET batch = batch_number, seen_at = now() WHERE w.batch < batch_number;
    RETURN FOUND;
END $$;
