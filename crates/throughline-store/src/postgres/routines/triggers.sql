-- Moves triggers' cursors, which are in the column `mark`, and keeps their due times current.

CREATE FUNCTION can_advance(t bigint, advance jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM triggers
        WHERE tenant = t AND workflow = (advance->'workflow')::bigint AND key = (advance->'key')::bigint
          AND revision = (advance->'revision')::bigint AND mark = (advance->'from')::bigint
    );
END $$;

-- The batch's own entries are not in the log yet; `mark_triggers_due` handles those. Events that were
-- pruned above the new cursor keep the trigger due, since it has yet to report them.
CREATE FUNCTION advance_trigger(t bigint, at bigint, this_node bigint, advance jsonb) RETURNS text LANGUAGE plpgsql AS $$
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

-- Marks as due the triggers on these new entries, and returns whether there were any.
CREATE FUNCTION mark_triggers_due(this_node bigint, entries log[]) RETURNS boolean LANGUAGE plpgsql AS $$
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
