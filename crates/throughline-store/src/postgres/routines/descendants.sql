-- Counts a run's descendants in the row of their root. A change lists how many it adds below each
-- ancestor.

-- The root of a child of `parent`.
CREATE FUNCTION root_for(t bigint, parent bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    root_key bigint := (SELECT root FROM runs WHERE tenant = t AND key = parent);
BEGIN
    RETURN coalesce((SELECT key FROM runs WHERE tenant = t AND key = root_key), parent);
END $$;

CREATE FUNCTION admit_descendants(t bigint, c jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    added record;
BEGIN
    FOR added IN
        SELECT root_for(t, ancestor) AS root, sum(count) AS count, min(max_count) AS max_count
        FROM jsonb_to_recordset(c->'descendants') AS _ (ancestor bigint, count bigint, max_count bigint) GROUP BY 1
    LOOP
        CONTINUE WHEN added.count
            + coalesce((SELECT descendants FROM runs WHERE tenant = t AND key = added.root), 0) <= added.max_count;
        -- A change that is sent twice has already counted its children, and is merely stale.
        RETURN CASE WHEN are_as_expected(t, coalesce(c->'runs', jsonb_build_array(c))) THEN 'descendants' ELSE 'stale' END;
    END LOOP;
    RETURN NULL;
END $$;

-- Runs after the change's runs are written, since a root can be among them.
CREATE FUNCTION count_descendants(t bigint, list jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    added record;
BEGIN
    FOR added IN
        SELECT root_for(t, ancestor) AS root, count FROM jsonb_to_recordset(list) AS _ (ancestor bigint, count bigint)
    LOOP
        UPDATE runs SET descendants = descendants + added.count WHERE tenant = t AND key = added.root;
    END LOOP;
END $$;
