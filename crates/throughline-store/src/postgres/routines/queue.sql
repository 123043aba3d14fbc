-- The queues of workflows that limit their concurrent runs. The column `lane` is the concurrency key.

-- In `list`, a run that starts without being admitted has a `stage`, and one that leaves has no `lane`.
-- All of a change's runs join and leave before any is admitted, so that slots are counted once.
CREATE FUNCTION write_queue(t bigint, at bigint, this_node bigint, list jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    q queue;
    moved queue[] := '{}';
BEGIN
    FOR q IN SELECT * FROM jsonb_populate_recordset(NULL::queue, list) LOOP
        IF q.stage IS NOT NULL THEN
            UPDATE queue SET stage = q.stage WHERE tenant = t AND run = q.run RETURNING * INTO q;
        ELSIF q.lane IS NULL THEN
            DELETE FROM queue WHERE tenant = t AND run = q.run RETURNING * INTO q;
        ELSE
            INSERT INTO queue (tenant, run, workflow, lane, per_lane, total, stage, awaited_by)
            VALUES (t, q.run, q.workflow, q.lane, q.per_lane, q.total, 0, q.awaited_by);
        END IF;
        IF FOUND THEN
            moved := array_append(moved, q);
        END IF;
    END LOOP;
    PERFORM grant_key_slots(t, workflow, lane) FROM (SELECT DISTINCT workflow, lane FROM unnest(moved)) lanes;
    PERFORM grant_total_slots(t, at, this_node, workflow) FROM (SELECT DISTINCT workflow FROM unnest(moved)) workflows;
END $$;

-- Gives a concurrency key's free slots to the runs that wait for it. Each search starts after the last
-- run that got one, since the index keeps its old entry until after the commit.
CREATE FUNCTION grant_key_slots(t bigint, w bigint, l bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    head queue;
    taken bigint;
BEGIN
    LOOP
        SELECT * INTO head FROM queue
        WHERE tenant = t AND workflow = w AND lane = l AND stage = 0 AND key > coalesce(head.key, 0)
        ORDER BY key LIMIT 1;
        EXIT WHEN NOT FOUND;
        IF taken IS NULL THEN
            SELECT count(*) INTO taken FROM queue WHERE tenant = t AND workflow = w AND lane = l AND stage > 0;
        END IF;
        EXIT WHEN head.per_lane <= taken;
        UPDATE queue SET stage = 1 WHERE tenant = t AND run = head.run;
        taken := taken + 1;
    END LOOP;
END $$;

-- Gives out the free slots of the workflow's total, which admits the runs. Slots are counted only once
-- a run has such a limit.
CREATE FUNCTION grant_total_slots(t bigint, at bigint, this_node bigint, w bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    head queue;
    taken bigint;
BEGIN
    LOOP
        SELECT * INTO head FROM queue
        WHERE tenant = t AND workflow = w AND stage = 1 AND key > coalesce(head.key, 0)
        ORDER BY key LIMIT 1;
        EXIT WHEN NOT FOUND;
        IF taken IS NULL AND head.total IS NOT NULL THEN
            SELECT count(*) INTO taken FROM queue WHERE tenant = t AND workflow = w AND stage = 2;
        END IF;
        EXIT WHEN head.total <= taken;
        UPDATE queue SET stage = 2 WHERE tenant = t AND run = head.run;
        UPDATE runs SET version = version + 1, wake_at = at, node = this_node WHERE tenant = t AND key = head.run;
        taken := taken + 1;
    END LOOP;
END $$;
