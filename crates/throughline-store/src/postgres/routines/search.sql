-- The search index, and the entries that it does not cover yet.

-- The positions of a stream's entries in a range, highest first. Sorting is off, since without
-- statistics the planner would read the whole range for one page of it.
CREATE FUNCTION positions_between(
    t bigint, published boolean, source_key bigint, run_key bigint, above bigint, through bigint, max_count bigint
) RETURNS SETOF bigint LANGUAGE plpgsql STABLE
SET search_path = throughline SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET jit = off SET plan_cache_mode = force_custom_plan
AS $$
BEGIN
    SELECT greatest(floor, above) INTO above FROM heads WHERE tenant = t;
    RETURN QUERY SELECT position FROM log
    WHERE tenant = t AND position > above AND position <= through AND (NOT published OR run IS NULL)
        AND (source_key IS NULL OR source = source_key) AND (run_key IS NULL OR run = run_key)
    ORDER BY position DESC LIMIT max_count;
END $$;

-- Deletes the blocks that end at or below `through`.
CREATE FUNCTION prune_search_blocks(t bigint, through bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    pruned bigint;
BEGIN
    FOR pruned IN DELETE FROM search_blocks WHERE tenant = t AND after < through AND last <= through RETURNING after
    LOOP
        DELETE FROM search_buckets WHERE tenant = t AND block = pruned;
    END LOOP;
END $$;
