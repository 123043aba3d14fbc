-- Forgetting. Every node sweeps, and each skips the rows that another has taken.

-- Locks heads as a batch does, so that a floor cannot move between the two deletes.
CREATE FUNCTION prune_runs(cutoff bigint, most bigint) RETURNS bigint
LANGUAGE plpgsql SET search_path = throughline SET lock_timeout = '4s' SET enable_seqscan = off SET jit = off AS $$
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
        DELETE FROM inherited_parts WHERE tenant = r.tenant AND run = r.key;
        DELETE FROM run_summaries WHERE tenant = r.tenant AND run = r.key;
        DELETE FROM run_tags WHERE tenant = r.tenant AND run = r.key;
        DELETE FROM log WHERE tenant = r.tenant AND run = r.key
            AND position + 0 <= (SELECT floor FROM heads WHERE tenant = r.tenant);
    END LOOP;
    RETURN pruned;
END $$;

CREATE FUNCTION prune_subscriptions(cutoff bigint, most bigint) RETURNS bigint
LANGUAGE plpgsql SET search_path = throughline SET lock_timeout = '4s' AS $$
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

CREATE FUNCTION prune_receipts(cutoff bigint, most bigint) RETURNS bigint
LANGUAGE sql SET search_path = throughline AS $$
    WITH deleted AS (
        DELETE FROM receipts WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM receipts WHERE created_at < cutoff
            ORDER BY created_at LIMIT most FOR UPDATE SKIP LOCKED
        )) RETURNING 1
    ) SELECT count(*) FROM deleted
$$;

CREATE FUNCTION prune_attempts(cutoff bigint, most bigint) RETURNS bigint
LANGUAGE sql SET search_path = throughline AS $$
    WITH deleted AS (
        DELETE FROM attempts WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM attempts WHERE time < cutoff
            ORDER BY time LIMIT most FOR UPDATE SKIP LOCKED
        )) RETURNING 1
    ) SELECT count(*) FROM deleted
$$;

CREATE FUNCTION prune_gaps(cutoff bigint, most bigint) RETURNS bigint
LANGUAGE sql SET search_path = throughline AS $$
    WITH deleted AS (
        DELETE FROM gaps WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM gaps WHERE time < cutoff AND NOT EXISTS (
                SELECT FROM lanes l
                WHERE l.tenant = gaps.tenant AND l.subscription = gaps.subscription AND l.cursor < gaps.last_position
            )
            ORDER BY time LIMIT most FOR UPDATE SKIP LOCKED
        )) RETURNING 1
    ) SELECT count(*) FROM deleted
$$;
