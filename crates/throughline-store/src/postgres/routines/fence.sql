-- Keeps a node from writing once another release has upgraded the schema. A node's `schema_id` is its
-- format and the digest of its routines. A node of format 1 passes none, and so gets the default.

CREATE FUNCTION refuse_schema(schema_id bigint[]) RETURNS void LANGUAGE plpgsql SET search_path = throughline AS $$
BEGIN
    RAISE object_not_in_prerequisite_state USING MESSAGE = (
        SELECT CASE WHEN version = schema_id[1]
            THEN format('it has been upgraded to the routines of release %s; upgrade Throughline', release)
            ELSE format('it has been upgraded to format %s, and this process writes format %s; upgrade Throughline',
                        version, schema_id[1])
        END FROM host
    );
END $$;

-- Every transaction that writes begins with this. Its read keeps `host` locked against an upgrade.
CREATE FUNCTION require_schema(schema_id bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF schema_id <> (SELECT ARRAY[version, routines] FROM throughline.host) THEN
        PERFORM throughline.refuse_schema(schema_id);
    END IF;
    PERFORM set_config('throughline.format_checked', 'yes', true);
END $$;

-- Format 1 made no such check, so the first write of each of its transactions is stopped at its
-- table. That also stops a routine which was waiting for a lock while it was replaced.
CREATE FUNCTION refuse_format_1() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM throughline.refuse_schema('{1}');
END $$;

DO $$
DECLARE
    first_write text;
BEGIN
    FOREACH first_write IN ARRAY ARRAY[
        'INSERT ON writers', 'INSERT ON tenants', 'INSERT ON entities', 'UPDATE OF node ON lanes',
        'UPDATE OF master_key_id ON host', 'DELETE ON runs', 'DELETE ON subscriptions',
        'DELETE ON receipts', 'DELETE ON attempts', 'DELETE ON gaps'
    ] LOOP
        EXECUTE format(
            'CREATE TRIGGER fence BEFORE %s FOR EACH STATEMENT
             WHEN (current_setting(''throughline.format_checked'', true) IS DISTINCT FROM ''yes'')
             EXECUTE FUNCTION refuse_format_1()', first_write);
    END LOOP;
END $$;
