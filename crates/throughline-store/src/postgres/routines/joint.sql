-- A change with several parts. Its entries are added by `commit_batch`.
CREATE FUNCTION write_joint(t bigint, at bigint, me bigint, c jsonb, texts bytea[], base integer)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    part jsonb;
    conflict text;
    source_key bigint := c->'source'->'key';
BEGIN
    IF NOT are_as_expected(t, c->'runs') THEN
        RETURN 'stale';
    END IF;
    FOR part IN SELECT value->'run' FROM jsonb_array_elements(c->'runs') WHERE value ? 'exclusive' LOOP
        conflict := coalesce(conflict, rival_in_scope(t, (part->>'scope')::bytea));
    END LOOP;
    IF source_key IS NOT NULL THEN
        PERFORM FROM runs WHERE tenant = t AND key = source_key AND salt = (c->'source'->'salt')::bigint;
        IF NOT FOUND THEN
            RETURN 'stale';
        END IF;
    END IF;
    conflict := coalesce(conflict, admit_events(t, c));
    IF conflict IS NOT NULL THEN
        RETURN conflict;
    END IF;
    FOR part IN SELECT value FROM jsonb_array_elements(c->'runs') LOOP
        IF write_run(t, at, me, part, texts, base) IS NOT NULL THEN
            RAISE integrity_constraint_violation USING MESSAGE = 'a part of a change met a late conflict';
        END IF;
    END LOOP;
    INSERT INTO inherited_parts
    SELECT t, (value->'run')::bigint, (value->'position')::bigint, (value->'next_sequence')::bigint,
           texts[base + (value->'text')::integer]
    FROM jsonb_array_elements(c->'inherited');
    IF source_key IS NOT NULL THEN
        UPDATE runs SET version = version + 1 WHERE tenant = t AND key = source_key AND ended_at IS NOT NULL;
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION are_as_expected(t bigint, parts jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    part jsonb;
BEGIN
    FOR part IN SELECT value FROM jsonb_array_elements(parts) LOOP
        IF (part->'run'->'version')::bigint
            <> coalesce((SELECT version FROM runs WHERE tenant = t AND key = (part->'run'->'key')::bigint), 0)
            OR (part ? 'charge' AND NOT has_room(t, part->'charge'))
        THEN
            RETURN false;
        END IF;
    END LOOP;
    RETURN true;
END $$;
