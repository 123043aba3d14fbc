
-- The events that a gap lists. A gap with no `list` is only a count.
ALTER TABLE gaps ADD list INTEGER;
CREATE UNIQUE INDEX gaps_by_list ON gaps (list) WHERE list IS NOT NULL;
CREATE TABLE undelivered (
    list     INTEGER NOT NULL,
    position INTEGER NOT NULL,
    salt     INTEGER NOT NULL,
    PRIMARY KEY (list, position)
) STRICT, WITHOUT ROWID;

-- Lists the events in the feed that used up their attempts and never arrived.
INSERT OR IGNORE INTO undelivered
SELECT subscription, position, a.salt
FROM attempts a JOIN subscriptions s ON s.key = subscription JOIN tenants t ON t.key = feed
WHERE verdict = 'undeliverable' AND verdict <> 'delivered' AND NOT redelivery AND position > floor AND NOT EXISTS (
    SELECT 1 FROM attempts INDEXED BY attempts_by_event
    WHERE position = a.position AND subscription = a.subscription AND verdict = 'delivered');
INSERT INTO gaps
SELECT g.list, 'undeliverable', 0, f.position, f.salt, l.position, l.salt, events, l.position >> 12, g.list
FROM (SELECT list, min(position) AS low, max(position) AS high, count(*) AS events FROM undelivered GROUP BY list) g
JOIN undelivered f ON (f.list, f.position) = (g.list, low) JOIN undelivered l ON (l.list, l.position) = (g.list, high);

ALTER TABLE lanes ADD delivered_to INTEGER NOT NULL DEFAULT 0;
ALTER TABLE lanes ADD failing_since INTEGER;
ALTER TABLE lanes ADD held_until INTEGER;
-- A retry of an event up to here becomes a gap.
ALTER TABLE lanes ADD abandoned_to INTEGER NOT NULL DEFAULT 0;

ALTER TABLE attempts ADD response_body BLOB;
CREATE INDEX attempts_with_body ON attempts (salt) WHERE response_body IS NOT NULL;

-- A request can now delete a delivery that is in flight, so no later one may get its key.
ALTER TABLE deliveries RENAME TO old_deliveries;
CREATE TABLE deliveries (
    key          INTEGER PRIMARY KEY AUTOINCREMENT,
    subscription INTEGER NOT NULL,
    position     INTEGER NOT NULL,
    salt         INTEGER NOT NULL,
    redelivery   INTEGER NOT NULL,
    attempts     INTEGER NOT NULL,
    due          INTEGER NOT NULL
) STRICT;
INSERT INTO deliveries SELECT * FROM old_deliveries;
DROP TABLE old_deliveries;
CREATE INDEX deliveries_by_due ON deliveries (subscription, due);
CREATE INDEX deliveries_by_event ON deliveries (subscription, position);

CREATE INDEX subscriptions_ended_by_source ON subscriptions (feed, source) WHERE ended_at IS NOT NULL;
