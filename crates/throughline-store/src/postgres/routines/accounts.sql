-- What a tree of runs has spent. A charge lists tokens, retries and steps, in that order.

CREATE FUNCTION has_room(t bigint, charge jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    held accounts;
BEGIN
    SELECT * INTO held FROM accounts WHERE tenant = t AND key = (charge->'account')::bigint;
    RETURN coalesce(held.tokens, 0) <= (charge->'ceilings'->0)::bigint
        AND coalesce(held.retries, 0) <= (charge->'ceilings'->1)::bigint
        AND coalesce(held.steps, 0) <= (charge->'ceilings'->2)::bigint;
END $$;

CREATE FUNCTION charge_account(t bigint, run_key bigint, charge jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    max_count CONSTANT bigint := 1::bigint << 61;
BEGIN
    INSERT INTO account_runs VALUES (t, run_key, (charge->'account')::bigint) ON CONFLICT DO NOTHING;
    INSERT INTO accounts AS held
    SELECT t, (charge->'account')::bigint, (added->0)::bigint, (added->1)::bigint, (added->2)::bigint
    FROM jsonb_extract_path(charge, 'amounts') added WHERE added <> '[0, 0, 0]'
    ON CONFLICT (tenant, key) DO UPDATE
    SET tokens = least(held.tokens + excluded.tokens, max_count), retries = least(held.retries + excluded.retries, max_count),
        steps = least(held.steps + excluded.steps, max_count);
END $$;

-- Removes a deleted run from its account, and deletes the account if no other run has it.
CREATE FUNCTION leave_account(t bigint, run_key bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    account_key bigint;
BEGIN
    DELETE FROM account_runs WHERE tenant = t AND run = run_key RETURNING account INTO account_key;
    IF FOUND AND NOT EXISTS (SELECT FROM account_runs WHERE tenant = t AND account = account_key) THEN
        DELETE FROM accounts WHERE tenant = t AND key = account_key;
    END IF;
END $$;
