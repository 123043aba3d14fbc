
-- The events that a gap lists. A gap with no `list` is only a count.
ALTER TABLE gaps ADD list bigint;
CREATE UNIQUE INDEX gaps_by_list ON gaps (tenant, list) WHERE list IS NOT NULL;
CREATE INDEX gaps_by_start ON gaps (first_position) WHERE list IS NOT NULL;
CREATE TABLE undelivered (
    tenant   bigint NOT NULL,
    list     bigint NOT NULL,
    position bigint NOT NULL,
    salt     bigint NOT NULL,
    PRIMARY KEY (tenant, list, position)
);

-- Lists the events in the feed that used up their attempts and never arrived.
INSERT INTO undelivered
SELECT a.tenant, subscription, a.position, a.salt
FROM attempts a JOIN subscriptions s ON (s.tenant, s.key) = (a.tenant, subscription) JOIN heads h ON h.tenant = feed
WHERE verdict = 'undeliverable' AND NOT redelivery AND a.position > floor AND NOT EXISTS (
    SELECT FROM attempts
    WHERE (tenant, subscription, position) = (a.tenant, a.subscription, a.position) AND verdict = 'delivered')
ON CONFLICT DO NOTHING;
INSERT INTO gaps
SELECT tenant, list, 'undeliverable', 0, (min(id))[1], (min(id))[2], (max(id))[1], (max(id))[2], count(*), (max(id))[1] >> 12, list
FROM (SELECT tenant, list, ARRAY[position, salt] AS id FROM undelivered) u GROUP BY tenant, list;

ALTER TABLE lanes
    ADD delivered_to bigint NOT NULL DEFAULT 0,
    ADD failing_since bigint,
    ADD held_until bigint,
    -- A retry of an event up to here becomes a gap.
    ADD abandoned_to bigint NOT NULL DEFAULT 0;

ALTER TABLE attempts ADD response_body bytea;
CREATE INDEX attempts_with_body ON attempts (salt) WHERE response_body IS NOT NULL;

-- The position comes first, so that no plan reads all of a subscription's rows by this index.
CREATE INDEX deliveries_by_event ON deliveries (position, tenant, subscription);

CREATE INDEX subscriptions_ended_by_source ON subscriptions (feed, source) WHERE ended_at IS NOT NULL;
