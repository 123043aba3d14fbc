
-- For a name's keys that last longest, however many short-lived ones it has had.
CREATE INDEX api_keys_by_expiry ON api_keys (tenant, name, ifnull(expires_at, 9223372036854775807))
    WHERE revoked_at IS NULL;

-- Format 1 did not record what customers own or set. A subscription is a customer's if its owner has
-- had a key confined to its source, and has no unconfined one. Only a subscribe call let such a key
-- set a URL, and only that gives an identity. The terms are edited as text, which keeps their numbers.
UPDATE subscriptions AS s
SET terms = '{"of_customer":' || iif(EXISTS (
        SELECT 1 FROM api_keys k
        WHERE k.tenant = s.tenant AND k.name = s.owner AND k.sources = '' AND k.revoked_at IS NULL
    ), 'false', 'true')
    || ',"set_by_customer":' || iif(identity IS NULL, 'false', 'true') || ',' || substr(terms, 2)
WHERE feed = tenant AND EXISTS (
    SELECT 1 FROM api_keys k, entities e
    WHERE k.tenant = s.tenant AND k.name = s.owner AND e.key = s.source
        AND instr(',' || k.sources || ',', ',' || e.name || ',') > 0
);
