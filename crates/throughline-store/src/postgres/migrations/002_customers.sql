
-- For a name's keys that last longest, however many short-lived ones it has had.
CREATE INDEX api_keys_by_expiry ON api_keys (tenant, name, expires_at, key) WHERE revoked_at IS NULL;

-- Format 1 did not record what customers own or set. A subscription is a customer's if its owner has
-- had a key confined to its source, and has no unconfined one. Only a subscribe call let such a key
-- set a URL, and only that gives an identity. The terms are edited as text, which keeps their numbers.
UPDATE subscriptions s
SET terms = convert_to('{"of_customer":' || (NOT EXISTS (
        SELECT FROM api_keys k
        WHERE k.tenant = s.tenant AND k.name = s.owner AND k.sources = '' AND k.revoked_at IS NULL
    ))::text
    || ',"set_by_customer":' || (identity IS NOT NULL)::text || ',', 'UTF8') || substr(terms, 2)
WHERE feed = tenant AND EXISTS (
    SELECT FROM api_keys k, entities e
    WHERE k.tenant = s.tenant AND k.name = s.owner AND (e.tenant, e.key) = (s.feed, s.source)
        AND e.name = ANY (string_to_array(k.sources, ','))
);
