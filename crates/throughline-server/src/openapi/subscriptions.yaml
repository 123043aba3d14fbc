tags:
  - name: Subscriptions
    description: |
      The operator's view of both protocols' webhooks. `admin` reaches everyone's. Otherwise a key
      reaches those of its own name: EEP's with the subscription scopes, and OpenWOP's with
      `webhooks:manage`. Any other is `404`.
each: {tags: [Subscriptions], responses: {default: $Refused}}

paths:
  /api/subscriptions:
    get:
      operationId: listSubscriptions
      summary: The subscriptions, oldest first
      security: &read [apiKey: [read:subscriptions], apiKey: [webhooks:manage], apiKey: [admin]]
      parameters:
        - {name: owner, in: query, description: For an admin, schema: {type: string}}
        - $subscriptionStatus
        - $limit
        - $cursor
      responses:
        "200":
          description: A page of up to 1,000
          json:
            type: object
            required: [subscriptions, count]
            properties:
              subscriptions: {type: array, items: $Subscription}
              count: {type: integer}
              nextCursor: $NextCursor
    post:
      operationId: createSubscription
      summary: Make a subscription with no lease
      description: A live key with the owner's name must have `read:events` for the source.
      security: [apiKey: [admin]]
      parameters: [$idempotencyKey]
      requestBody:
        required: true
        json:
          type: object
          required: [source, types, url]
          additionalProperties: false
          properties:
            source: $Source
            types: $Patterns
            url: $Url
            owner: {type: string, description: A key's name; by default the caller's}
            verify: {type: boolean, default: false, description: Challenges the endpoint first}
            secret: $SigningSecret
            <<: &options
              filter: $Filter
              metadata: $Labels
              tier: $Tier
              gate_proofs: $GateProofs
              ordered: $Ordered
              rate_limit: $RateLimit
      responses:
        "201": {description: The subscription, json: $Subscription}

  /api/subscriptions/{subscriptionId}:
    parameters: [$subscriptionId]
    get:
      operationId: getSubscription
      summary: A subscription
      security: *read
      responses:
        "200": {description: The subscription, json: $Subscription}
    patch:
      operationId: patchSubscription
      summary: Change a subscription. An option that is null is cleared
      description: Changing `url` or `owner` needs `admin`.
      security: &write [apiKey: [write:subscriptions], apiKey: [webhooks:manage], apiKey: [admin]]
      parameters: [$idempotencyKey]
      requestBody:
        json:
          type: object
          additionalProperties: false
          properties:
            url: $Url
            owner: {type: string}
            types: {type: array, minItems: 1, items: {type: string}}
            <<: *options
      responses:
        "200": {description: The subscription, json: $Subscription}
    delete:
      operationId: cancelSubscription
      summary: Cancel a subscription. Its log can still be read
      security: *write
      parameters: [$idempotencyKey]
      responses:
        "204": {description: No further attempt starts}

  /api/subscriptions/{subscriptionId}/pause:
    post:
      operationId: pauseSubscription
      summary: Pause a subscription. Within retention, nothing is lost
      security: *write
      parameters: [$subscriptionId, $idempotencyKey]
      requestBody: {json: $Nothing}
      responses:
        "200": {description: The subscription, json: $Subscription}

  /api/subscriptions/{subscriptionId}/resume:
    post:
      operationId: resumeSubscription
      summary: Resume a paused subscription
      security: *write
      parameters: [$subscriptionId, $idempotencyKey]
      requestBody: {json: $Resumption}
      responses:
        "200": {description: "The subscription, with its `gaps`", json: $Subscription}

  /api/subscriptions/{subscriptionId}/rotate-secret:
    post:
      operationId: rotateSubscriptionSecret
      summary: Give a subscription a new secret
      security: *write
      parameters: [$subscriptionId, $idempotencyKey]
      requestBody: {json: $Rotation}
      responses:
        "200": {description: "If the host made the secret, it is in `secret`", json: $Rotated}

  /api/subscriptions/{subscriptionId}/redeliver:
    post:
      operationId: redeliver
      summary: Send events again under their original ids, by id or by range
      security: *write
      parameters: [$subscriptionId, $idempotencyKey]
      requestBody:
        required: true
        json:
          type: object
          additionalProperties: false
          minProperties: 1
          properties: {event_ids: $EventIds, since: $Bound, until: $Bound}
      responses:
        "202": {description: The deliveries are queued, json: $Redelivery}

  /api/subscriptions/{subscriptionId}/test:
    post:
      operationId: testSubscription
      summary: Send a test event to an EEP subscription alone
      security: [apiKey: [admin]]
      parameters: [$subscriptionId, $idempotencyKey]
      responses:
        "202": {description: The event is stored, json: $TestEvent}

  /api/subscriptions/{subscriptionId}/delivery-log:
    get:
      operationId: getDeliveryLog
      summary: The attempts at deliveries, and the gaps
      security: *read
      parameters: [$subscriptionId, $attemptEvent, $attemptStatus, $limit, $cursor]
      responses:
        "200": {description: "A page of up to 1,000; 100 by default", json: $DeliveryLog}

components:
  parameters:
    subscriptionStatus:
      name: status
      in: query
      description: Without it, cancelled ones are left out
      schema: $SubscriptionStatus
    attemptEvent: {name: event_id, in: query, schema: {type: string}}
    attemptStatus: {name: status, in: query, schema: $Verdict}

  schemas:
    Subscription:
      allOf: [$SubscriptionTerms]
      required: [id, protocol, owner, types]
      properties:
        id: {type: string}
        protocol: {enum: [eep, openwop]}
        owner: {type: string}
        source: $Name
        types: {type: array, items: {type: string}}
        tags: {type: array, items: {type: string}}
        url: {type: string}
        secret: {type: string, description: "Shown once, if the host made it"}
    SubscriptionTerms:
      type: object
      required: [status, failure_count, ordered, created_at, expires_at]
      properties:
        status: $SubscriptionStatus
        reason: {enum: [delivery_failures, no_live_key, tier_not_met, challenge_failed]}
        failure_count: {type: integer}
        source_did: {type: string}
        filter: {type: object}
        metadata: $Labels
        tier: $Tier
        ordered: $Ordered
        rate_limit: $RateLimit
        created_at: $Time
        expires_at: {type: [string, "null"], format: date-time, description: The lease's end}
        gaps: {type: array, items: $Gap, description: In the reply to a resume}
    SubscriptionStatus: {type: string, enum: [active, paused, rejected, expired, cancelled]}

    Pattern:
      description: An event type, or the start of one and `.*`
      type: string
      pattern: '^[a-z][a-z0-9_]*(\.[a-z][a-z0-9_]*)*(\.\*)?$'
      examples: ["com.example.*"]
    Patterns: {type: array, minItems: 1, maxItems: 50, items: $Pattern}
    Filter:
      type: [object, "null"]
      required: [match, conditions]
      additionalProperties: false
      properties:
        match: {enum: [all, any]}
        conditions:
          type: array
          minItems: 1
          maxItems: 20
          items:
            type: object
            required: [path, op]
            additionalProperties: false
            properties:
              path: {type: string, examples: [data.total]}
              op: {enum: [eq, ne, in, nin, prefix, gt, lt, exists]}
              value: {}
    Labels:
      type: [object, "null"]
      maxProperties: 10
      additionalProperties: {type: string, maxLength: 1024}
    Tier: {type: [string, "null"], minLength: 1, maxLength: 32}
    GateProofs: {type: [array, "null"], items: {type: object, required: [type]}}
    Ordered: {type: [boolean, "null"], description: Whether an event waits for the one before it}
    RateLimit: {type: [integer, "null"], minimum: 1, maximum: 1000000, description: Requests a second}

    Resumption:
      type: object
      additionalProperties: false
      properties: {backlog: {enum: [deliver, skip], default: deliver}}
    Rotation:
      type: object
      additionalProperties: false
      properties:
        secret: $SigningSecret
        overlap_seconds:
          description: How long the old secret signs too
          type: integer
          minimum: 0
          maximum: 604800
          default: 86400
    Rotated:
      type: object
      required: [subscription_id, rotated_at, previous_secret_expires_at]
      properties:
        subscription_id: {type: string}
        rotated_at: $Time
        previous_secret_expires_at: $Time
        secret: {type: string}
        delivery_secret: {type: string}
    EventIds: {type: array, minItems: 1, maxItems: 100, items: {type: string}}
    Redelivery:
      type: object
      required: [status, subscription_id, redelivered, unavailable]
      properties:
        status: {const: accepted}
        subscription_id: {type: string}
        redelivered: {type: array, items: {type: string}}
        unavailable: {type: array, items: {type: string}}
        next_since: {type: string, description: Where to go on in a long range}
    TestEvent:
      type: object
      required: [status, subscription_id, event_id]
      properties:
        status: {const: accepted}
        subscription_id: {type: string}
        event_id: {type: string}

    DeliveryLog:
      description: "`/eep/schemas/delivery-log.json` says more about each member"
      type: object
      required: [subscription_id, attempts, gaps]
      properties:
        subscription_id: {type: string}
        gaps: {type: array, items: $Gap}
        next_cursor: $NextCursor
        attempts:
          type: array
          items:
            type: object
            required: [subscription_id, event_id, attempt, timestamp, response_time_ms, final_status]
            properties:
              subscription_id: {type: string}
              event_id: {type: string}
              attempt: {type: integer, minimum: 1}
              timestamp: $Time
              response_time_ms: {type: integer}
              final_status: $Verdict
              status_code: {type: integer}
              error_class: {enum: [timeout, connect, dns, tls, blocked]}
              redelivery: {const: true}
    Verdict: {type: string, enum: [delivered, failed, undeliverable]}
    Gap:
      description: Matching events that the subscription will never get
      type: object
      required: [reason, count, first_event_id, last_event_id]
      properties:
        reason: {enum: [skipped, pruned]}
        count: {type: integer}
        first_event_id: {type: string}
        last_event_id: {type: string}
