-- Finds or creates tenants and entities.

CREATE FUNCTION ensure_tenant(tenant_name text) RETURNS bigint
LANGUAGE plpgsql SET search_path = throughline AS $$
DECLARE
    tenant_key bigint;
BEGIN
    LOOP
        SELECT key INTO tenant_key FROM tenants WHERE name = tenant_name;
        EXIT WHEN FOUND;
        WITH added AS (INSERT INTO tenants (name) VALUES (tenant_name) ON CONFLICT DO NOTHING RETURNING key)
        INSERT INTO heads (tenant) SELECT key FROM added;
    END LOOP;
    RETURN tenant_key;
END $$;

CREATE FUNCTION entity_key(t bigint, entity_name text) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT key FROM entities WHERE tenant = t AND name = entity_name
$$;

CREATE FUNCTION ensure_entity(t bigint, entity_name text) RETURNS bigint
LANGUAGE plpgsql SET search_path = throughline AS $$
DECLARE
    entity_key bigint;
BEGIN
    LOOP
        SELECT key INTO entity_key FROM entities WHERE tenant = t AND name = entity_name;
        EXIT WHEN FOUND;
        INSERT INTO entities (tenant, name) VALUES (t, entity_name) ON CONFLICT DO NOTHING;
    END LOOP;
    RETURN entity_key;
END $$;
