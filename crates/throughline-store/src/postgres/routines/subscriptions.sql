-- Writes the progress, retries and gaps of deliveries. A row of `lanes` is a subscription's delivery state.

-- Only the node that owns a subscription can write its state. `apply_batch` logs the attempts.
CREATE FUNCTION write_delivery_state(t bigint, at bigint, this_node bigint, c jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    l lanes := jsonb_populate_record(NULL::lanes, c->'lane');
    s subscriptions;
BEGIN
    SELECT * INTO s FROM subscriptions WHERE tenant = t AND key = l.subscription AND salt = (c->'salt')::bigint;
    UPDATE lanes
    SET version = version + 1, cursor = l.cursor, failures = l.failures, resumes = l.resumes, unanswered = l.unanswered
    WHERE tenant = t AND subscription = s.key AND version = l.version AND node = this_node;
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

CREATE FUNCTION add_deliveries(s subscriptions, list jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO deliveries (tenant, subscription, position, salt, attempts, due, redelivery)
    SELECT s.tenant, s.key, position, salt, attempts, due, redelivery
    FROM jsonb_populate_recordset(NULL::deliveries, list);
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

-- Signals the subscription's owner, and blocks a takeover until the commit. Otherwise the new owner
-- could read the old configuration while the signal went to the old owner.
CREATE FUNCTION nudge_lane(t bigint, this_node bigint, s subscriptions) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    holder bigint;
BEGIN
    SELECT node INTO holder FROM lanes WHERE tenant = t AND subscription = s.key FOR SHARE;
    IF holder <> this_node THEN
        INSERT INTO nudges VALUES (holder, 'subscription', t, s.key, s.salt);
    END IF;
END $$;
