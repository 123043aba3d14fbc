-- Watches, and the indexes of events that make them due. The column `mark` is a cursor.

CREATE FUNCTION write_watches(t bigint, run_key bigint, writes jsonb) RETURNS void LANGUAGE plpgsql AS $$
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

-- The batch's own entries are not in the log yet; `mark_indexes_due` handles those.
CREATE FUNCTION advance_index(t bigint, c jsonb) RETURNS text LANGUAGE plpgsql AS $$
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

-- The position of a source's first entry above `after`.
CREATE FUNCTION first_position(t bigint, source_name text, after bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    source_key bigint := (SELECT key FROM entities WHERE tenant = t AND name = source_name COLLATE "C");
BEGIN
    RETURN (SELECT position FROM log WHERE tenant = t AND (source, position) > (source_key, after)
            AND source <= source_key ORDER BY source, position LIMIT 1);
END $$;

-- Marks as due the indexes on these new entries, and returns whether there were any.
CREATE FUNCTION mark_indexes_due(entries log[]) RETURNS boolean LANGUAGE plpgsql AS $$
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

-- The positions of the events up to `through` that any index holds.
CREATE FUNCTION indexed_positions(t bigint, through bigint) RETURNS bigint[] LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(SELECT position FROM indexed_events WHERE tenant = t AND position <= through);
END $$;

-- The watches' part in pruning the feed. Does nothing, and returns false, while an index has yet to
-- read up to there.
CREATE FUNCTION prune_watches(t bigint, through bigint, h heads) RETURNS boolean LANGUAGE plpgsql AS $$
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

CREATE FUNCTION next_match(index_id bytea, wanted bytea, after bigint) RETURNS SETOF indexed_events
LANGUAGE plpgsql STABLE
SET search_path = throughline SET enable_seqscan = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    RETURN QUERY SELECT * FROM indexed_events
    WHERE event_index = index_id AND digest = wanted AND position > after ORDER BY position LIMIT 1;
END $$;

CREATE FUNCTION watches_of(t bigint, run_key bigint) RETURNS TABLE (
    watch bytea, index_id bytea, last_missed bigint, index_cursor bigint, head bigint,
    next_position bigint, next_salt bigint, next_bytes bigint
) LANGUAGE plpgsql STABLE
SET search_path = throughline SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan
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

CREATE FUNCTION runs_with_due_watches(after bigint, max_count bigint) RETURNS SETOF runs
LANGUAGE plpgsql STABLE
SET search_path = throughline SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan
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
