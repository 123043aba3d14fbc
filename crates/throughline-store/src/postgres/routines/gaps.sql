-- A subscription's gaps, and the events that they list.

-- Adds gaps that are only counts.
CREATE FUNCTION add_gaps(at bigint, added jsonb) RETURNS void LANGUAGE plpgsql AS $$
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

-- Lists events in a gap, as `Missed` describes. The caller holds the tenant's head, so no other picks
-- the same number for a new list.
CREATE FUNCTION list_missed(s subscriptions, at bigint, gap_reason text, gap_cursor bigint, missed jsonb) RETURNS void
LANGUAGE plpgsql AS $$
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

-- The gaps of a subscription that list the event at this position.
CREATE FUNCTION listing_gaps(t bigint, subscription_key bigint, event bigint) RETURNS SETOF gaps LANGUAGE sql STABLE AS $$
    SELECT * FROM throughline.gaps g
    WHERE tenant = t AND subscription = subscription_key AND event BETWEEN first_position AND last_position
        AND (SELECT true FROM throughline.undelivered WHERE (tenant, list, position) = (t, g.list, event))
$$;

-- The first events from `low` to `high` that a subscription's gaps list, in order.
CREATE FUNCTION listed_events(t bigint, subscription_key bigint, low bigint, high bigint, max_count bigint)
RETURNS SETOF undelivered LANGUAGE sql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
    SELECT u.* FROM throughline.gaps g, LATERAL (
        SELECT * FROM throughline.undelivered WHERE tenant = t AND list = g.list AND position BETWEEN low AND high
        ORDER BY position LIMIT max_count
    ) u
    WHERE g.tenant = t AND g.subscription = subscription_key ORDER BY u.position LIMIT max_count
$$;

-- Takes the events that have arrived out of their gaps.
CREATE FUNCTION unlist_events(s subscriptions, arrived bigint[]) RETURNS void LANGUAGE plpgsql AS $$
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

-- Moves a gap's events up to `through` to its subscription's pruned gap.
CREATE FUNCTION unlist_pruned(gap gaps, at bigint, through bigint) RETURNS void LANGUAGE plpgsql AS $$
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

-- Moves a predecessor's listed gaps to `s`, with their events up to `through`. A moved gap gets a
-- cursor that no other has, so that it merges with none.
CREATE FUNCTION take_over(s subscriptions, predecessor bigint, through bigint) RETURNS void LANGUAGE plpgsql AS $$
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

-- Brings a gap's count and bounds in line with its list, and deletes it if that is empty.
CREATE FUNCTION resize_gap(gap gaps, added bigint) RETURNS void LANGUAGE plpgsql AS $$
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
