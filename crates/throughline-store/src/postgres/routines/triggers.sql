-- Triggers, and the queues of workflows that limit their runs. Like every write, these run with the
-- tenant's head locked.

CREATE FUNCTION can_step(t bigint, step jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM triggers
        WHERE tenant = t AND workflow = (step->'workflow')::bigint AND key = (step->'key')::bigint
          AND revision = (step->'revision')::bigint AND mark = (step->'from')::bigint
    );
END $$;

-- The batch's own entries are not yet in the log, and `stir_triggers` sees to those.
-- Events that were pruned above the new mark keep the trigger due, since it has yet to report them.
CREATE FUNCTION step_trigger(t bigint, at bigint, me bigint, step jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    moved bigint := step->'to';
BEGIN
    IF NOT can_step(t, step) THEN
        RETURN 'stale';
    END IF;
    UPDATE triggers g SET mark = moved, node = me, due_at = CASE
        WHEN source IS NULL THEN moved
        WHEN moved < (SELECT pruned_position FROM entities WHERE tenant = t AND key = g.source) THEN at
        WHEN source = 0 AND moved < (SELECT published_position FROM heads WHERE tenant = t) THEN at
        WHEN source = 0 THEN (SELECT at FROM log WHERE tenant = t AND run IS NULL AND position > moved
                              ORDER BY position LIMIT 1)
        ELSE (SELECT at FROM log l WHERE tenant = t AND (l.source, position) > (g.source, moved) AND l.source <= g.source
              AND events > 0 ORDER BY l.source, position LIMIT 1)
    END
    WHERE tenant = t AND workflow = (step->'workflow')::bigint AND key = (step->'key')::bigint;
    RETURN NULL;
END $$;

-- Makes due the triggers that read these new entries, and returns whether there were any.
CREATE FUNCTION stir_triggers(me bigint, entries log[]) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    s record;
    stirred boolean := false;
BEGIN
    FOR s IN
        SELECT tenant, source, max(time) AS time, bool_or(run IS NULL) AS published
        FROM unnest(entries) WHERE events > 0 GROUP BY tenant, source
    LOOP
        UPDATE triggers SET due_at = s.time, node = me
        WHERE tenant = s.tenant AND source IN (s.source, CASE WHEN s.published THEN 0 END) AND due_at IS NULL;
        stirred := stirred OR FOUND;
    END LOOP;
    RETURN stirred;
END $$;

-- A run that enters out of turn comes with its stage, and one that leaves with no lane. All of a
-- change's runs join and leave before any is admitted, so that places are counted once.
CREATE FUNCTION write_queue(t bigint, at bigint, me bigint, list jsonb) RETURNS void LANGUAGE plpgsql AS $$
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
    PERFORM pass_lane(t, workflow, lane) FROM (SELECT DISTINCT workflow, lane FROM unnest(moved)) lanes;
    PERFORM pass_total(t, at, me, workflow) FROM (SELECT DISTINCT workflow FROM unnest(moved)) workflows;
END $$;

-- Gives the free places of a key to those who wait for it. Each search starts after the last run that
-- passed, since the index keeps its old entry until after the commit.
CREATE FUNCTION pass_lane(t bigint, w bigint, l bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    front queue;
    taken bigint;
BEGIN
    LOOP
        SELECT * INTO front FROM queue
        WHERE tenant = t AND workflow = w AND lane = l AND stage = 0 AND key > coalesce(front.key, 0)
        ORDER BY key LIMIT 1;
        EXIT WHEN NOT FOUND;
        IF taken IS NULL THEN
            SELECT count(*) INTO taken FROM queue WHERE tenant = t AND workflow = w AND lane = l AND stage > 0;
        END IF;
        EXIT WHEN front.per_lane <= taken;
        UPDATE queue SET stage = 1 WHERE tenant = t AND run = front.run;
        taken := taken + 1;
    END LOOP;
END $$;

-- The same for the total, which admits them. Places are not counted until a run has a total.
CREATE FUNCTION pass_total(t bigint, at bigint, me bigint, w bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    front queue;
    taken bigint;
BEGIN
    LOOP
        SELECT * INTO front FROM queue
        WHERE tenant = t AND workflow = w AND stage = 1 AND key > coalesce(front.key, 0)
        ORDER BY key LIMIT 1;
        EXIT WHEN NOT FOUND;
        IF taken IS NULL AND front.total IS NOT NULL THEN
            SELECT count(*) INTO taken FROM queue WHERE tenant = t AND workflow = w AND stage = 2;
        END IF;
        EXIT WHEN front.total <= taken;
        UPDATE queue SET stage = 2 WHERE tenant = t AND run = front.run;
        UPDATE runs SET version = version + 1, wake_at = at, node = me WHERE tenant = t AND key = front.run;
        taken := taken + 1;
    END LOOP;
END $$;
