-- Checks the sources and idempotency keys of a change's events, and claims new sources. `apply_batch`
-- adds the entries.
CREATE FUNCTION admit_events(t bigint, c jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    e record;
    entity record;
    admitted text[] := '{}';
    unclaimed text[] := '{}';
    entity_name text;
BEGIN
    FOR e IN
        SELECT value->>'name' AS name, ordinality - 1 AS place,
               (value->'key'->>'slot')::bytea AS slot, (value->'key'->>'request')::bytea AS content,
               value ? 'repeats_another' AS is_reused
        FROM jsonb_array_elements(c->'entries') WITH ORDINALITY WHERE value ? 'application'
    LOOP
        IF e.name <> ALL (admitted) THEN
            SELECT n.publishes, w.entity IS NOT NULL AS is_workflow INTO entity
            FROM entities n LEFT JOIN workflows w ON (w.tenant, w.entity) = (n.tenant, n.key)
            WHERE n.tenant = t AND n.name = e.name;
            IF entity.is_workflow THEN
                RETURN 'workflow ' || e.name;
            ELSIF entity.publishes IS NOT TRUE THEN
                unclaimed := unclaimed || e.name;
            END IF;
            admitted := admitted || e.name;
        END IF;
        CONTINUE WHEN e.slot IS NULL;
        IF e.is_reused OR EXISTS (SELECT FROM receipts WHERE tenant = t AND slot = e.slot AND request <> e.content) THEN
            RETURN 'key ' || e.place;
        END IF;
    END LOOP;
    FOREACH entity_name IN ARRAY unclaimed LOOP
        PERFORM ensure_entity(t, entity_name);
        UPDATE entities SET publishes = true WHERE tenant = t AND name = entity_name;
    END LOOP;
    RETURN NULL;
END $$;
