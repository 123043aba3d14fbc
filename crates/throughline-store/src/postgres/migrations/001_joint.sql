-- A change with several parts. Its entries are added by `commit_batch`.
CREATE FUNCTION write_joint(t bigint, me bigint, c jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    part jsonb;
    conflict text;
BEGIN
    FOR part IN SELECT value->'run' FROM jsonb_array_elements(c->'runs') LOOP
        IF (part->'version')::bigint
            <> coalesce((SELECT version FROM runs WHERE tenant = t AND key = (part->'key')::bigint), 0)
        THEN
            RETURN 'stale';
        END IF;
    END LOOP;
    conflict := admit_events(t, c);
    IF conflict IS NOT NULL THEN
        RETURN conflict;
    END IF;
    FOR part IN SELECT value FROM jsonb_array_elements(c->'runs') LOOP
        IF write_run(t, me, part) IS NOT NULL THEN
            RAISE integrity_constraint_violation USING MESSAGE = 'a part of a change met a late conflict';
        END IF;
    END LOOP;
    INSERT INTO inheritances
    SELECT t, run, lines FROM jsonb_populate_recordset(NULL::inheritances, c->'inheritances');
    RETURN NULL;
END $$;

-- Each mark is the offset of a provisional id and the index of its event, both from 0. The id's
-- position is the 13 digits of base 32 that follow `evt_`.
CREATE FUNCTION with_event_ids(lines bytea, marks jsonb, positions bigint[]) RETURNS bytea
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    mark jsonb;
    digits text;
BEGIN
    FOR mark IN SELECT value FROM jsonb_array_elements(marks) LOOP
        SELECT string_agg(substr('0123456789abcdefghjkmnpqrstvwxyz',
                                 ((positions[(mark->1)::integer + 1] >> (5 * place)) & 31)::integer + 1, 1),
                          '' ORDER BY place DESC)
        INTO digits FROM generate_series(0, 12) place;
        lines := overlay(lines PLACING convert_to(digits, 'UTF8') FROM (mark->0)::integer + 5);
    END LOOP;
    RETURN lines;
END $$;
