-- Reads whose cost must follow their page, whatever the planner's statistics say.

-- Reads a page of streams. The first row holds only the id of the newest pruned event. A last row of
-- nulls means that the page was cut short. The function is stable, so it sees one moment throughout.
CREATE FUNCTION read_log(
    t bigint, whole boolean, published boolean, source_keys bigint[], run_keys bigint[],
    after bigint, max_count bigint, max_bytes bigint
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

-- Reads a page of a run's log, from the first entry that is above `after` and ends beyond
-- `past_events`. An inherited part has no time, and its `sequence` is that of its end. A last row of
-- nulls means that the page was cut short.
CREATE FUNCTION read_run_log(t bigint, run_key bigint, after bigint, past_events bigint, max_bytes bigint)
RETURNS TABLE ("position" bigint, "time" bigint, source_seq bigint, sequence bigint, events bigint, lines bytea)
LANGUAGE plpgsql STABLE
SET search_path = throughline SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET jit = off SET plan_cache_mode = force_generic_plan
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

-- Finds the position after which the run's entries hold its event number `past_events` or a later one.
CREATE FUNCTION position_before(t bigint, run_key bigint, past_events bigint) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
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

CREATE FUNCTION timers(after_time bigint, after_key bigint, max_count bigint) RETURNS SETOF runs
LANGUAGE plpgsql STABLE
SET search_path = throughline SET enable_seqscan = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    RETURN QUERY SELECT * FROM runs WHERE wake_at IS NOT NULL AND (wake_at, key) > (after_time, after_key)
    ORDER BY wake_at, key LIMIT max_count;
END $$;

CREATE FUNCTION deferred_runs(this_node bigint, t bigint, q bigint, after_time bigint, after_key bigint, max_count bigint)
RETURNS SETOF runs LANGUAGE plpgsql STABLE
SET search_path = throughline SET enable_seqscan = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    RETURN QUERY SELECT * FROM runs
    WHERE node = this_node AND tenant = t AND deferred_queue = q AND (deferred_since, key) > (after_time, after_key)
    ORDER BY deferred_since, key LIMIT max_count;
END $$;

-- Returns, in no order, a page of the runs of each node that is gone, and a page of those that have a
-- call on such a node. Every node asks at every heartbeat, so the runs of live nodes are not scanned.
CREATE FUNCTION abandoned_runs(this_node bigint, after bigint, max_count bigint) RETURNS SETOF runs
LANGUAGE plpgsql STABLE
SET search_path = throughline SET enable_seqscan = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan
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

CREATE FUNCTION contended_queue_entries() RETURNS SETOF queue LANGUAGE sql STABLE SET search_path = throughline AS $$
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
