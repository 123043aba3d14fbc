-- Writes the progress and retries of deliveries. A row of `lanes` is a subscription's delivery state.

-- `deliveries` is often empty when a plan is made, and its indexes then cost the same. So these two
-- lookups ask for a range of one value, in order, which only the right index gives without a sort.
CREATE FUNCTION delivery_row(t bigint, subscription_key bigint, wanted bigint) RETURNS tid
LANGUAGE plpgsql STABLE SET enable_sort = off SET enable_bitmapscan = off AS $$
BEGIN
    RETURN (SELECT ctid FROM deliveries WHERE tenant = t AND subscription = subscription_key
                AND key BETWEEN wanted AND wanted ORDER BY key LIMIT 1);
END $$;

CREATE FUNCTION delivery_rows_of_event(t bigint, subscription_key bigint, wanted bigint, is_redelivery boolean) RETURNS tid[]
LANGUAGE plpgsql STABLE SET enable_sort = off SET enable_bitmapscan = off AS $$
BEGIN
    RETURN ARRAY(SELECT ctid FROM deliveries WHERE tenant = t AND subscription = subscription_key AND redelivery = is_redelivery
                     AND position BETWEEN wanted AND wanted ORDER BY position);
END $$;

-- Only the node that owns a subscription can write its state.
CREATE FUNCTION write_delivery_state(t bigint, at bigint, this_node bigint, c jsonb) RETURNS text LANGUAGE plpgsql AS $$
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

CREATE FUNCTION write_outcomes(t bigint, at bigint, c jsonb) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM record_outcomes(s, at, c, 9223372036854775807) FROM subscriptions s
    WHERE tenant = t AND key = (c->'key')::bigint AND salt = (c->'salt')::bigint;
    RETURN CASE WHEN NOT FOUND THEN 'stale' END;
END $$;

-- `apply_batch` logs the attempts. Only a redelivery, or an attempt at an event up to `abandoned`, can
-- be for a listed event.
CREATE FUNCTION record_outcomes(s subscriptions, at bigint, c jsonb, abandoned bigint) RETURNS void LANGUAGE plpgsql AS $$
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
END $$;

-- A subscription's earliest pending deliveries. Sorting is off, since a recovery adds many at once, and
-- without statistics the planner would read them all.
CREATE FUNCTION earliest_deliveries(t bigint, subscription_key bigint, subscription_salt bigint, max_count bigint)
RETURNS SETOF deliveries LANGUAGE plpgsql STABLE
SET search_path = throughline SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
AS $$
BEGIN
    IF EXISTS (SELECT FROM subscriptions WHERE tenant = t AND key = subscription_key AND salt = subscription_salt) THEN
        RETURN QUERY SELECT * FROM deliveries WHERE tenant = t AND subscription = subscription_key ORDER BY due, key LIMIT max_count;
    END IF;
END $$;

-- An event has at most one pending redelivery, which a second only brings forward.
CREATE FUNCTION add_deliveries(s subscriptions, added deliveries[]) RETURNS void LANGUAGE plpgsql AS $$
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

CREATE FUNCTION recover(s subscriptions, at bigint, low bigint, high bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE deliveries SET due = at
    WHERE tenant = s.tenant AND subscription = s.key AND position BETWEEN low AND high AND due > at;
    PERFORM add_deliveries(s, ARRAY(
        SELECT (s.tenant, s.key, NULL, u.position, u.salt, 0, at, true)::deliveries
        FROM listed_events(s.tenant, s.key, low, high, NULL) u));
END $$;

-- Gives up a backlog, as `Abandoned` describes.
CREATE FUNCTION abandon(s subscriptions, at bigint, through bigint, missed jsonb) RETURNS void LANGUAGE plpgsql AS $$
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
