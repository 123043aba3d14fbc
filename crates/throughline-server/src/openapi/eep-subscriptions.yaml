tags:
  - name: EEP subscriptions
    description: A key reaches the subscriptions of its own name. Any other is `404`
each: {tags: [EEP subscriptions], responses: {default: $RefusedByEep}}

paths:
  /eep/subscribe:
    post:
      operationId: eepSubscribe
      summary: Subscribe to an entity, or renew the subscription with the same source, types and URL
      description: A live key with the same name as this one must have `read:events` for the source.
      security: &write [apiKey: [write:subscriptions]]
      parameters: [$idempotencyKey]
      requestBody:
        required: true
        json:
          type: object
          required: [source_did, event_types, delivery_method]
          additionalProperties: false
          properties:
            source_did: $Source
            event_types: $Patterns
            delivery_method: {enum: [webhook, sse], description: A webhook needs `delivery_url`}
            delivery_url: $Url
            delivery_format: {const: cloudevents/v1.0}
            lease_seconds:
              description: Clamped to between 5 minutes and a year; 30 days by default
              type: integer
              minimum: 0
            filter: $Filter
            metadata: $Labels
            tier: $Tier
            gate_proofs: $GateProofs
            ordered: $Ordered
            rate_limit: $RateLimit
      responses:
        "201":
          description: The subscription. It is `rejected` if its endpoint failed the challenge
          json: $EepSubscription

  /eep/subscriptions:
    get:
      operationId: eepListSubscriptions
      summary: The subscriptions, oldest first
      security: &read [apiKey: [read:subscriptions]]
      parameters: [$subscriptionStatus, $limit, $cursor]
      responses:
        "200":
          description: A page of up to 1,000
          json:
            type: object
            required: [subscriptions, count]
            properties:
              subscriptions: {type: array, items: $EepSubscription}
              count: {type: integer}
              next_cursor: $NextCursor

  /eep/subscriptions/{subscriptionId}:
    parameters: [$subscriptionId]
    get: &show
      operationId: eepGetSubscription
      summary: A subscription
      security: *read
      responses:
        "200": {description: The subscription, json: $EepSubscription}
    delete: &cancel
      operationId: eepCancelSubscription
      summary: Cancel a subscription. Its log can still be read
      security: *write
      parameters: [$idempotencyKey]
      responses:
        "204": {description: No further attempt starts}

  /eep/subscribe/{subscriptionId}:
    description: Another address for `/eep/subscriptions/{subscriptionId}`
    parameters: [$subscriptionId]
    get: {<<: *show, operationId: eepGetSubscriptionByAlias}
    delete: {<<: *cancel, operationId: eepCancelSubscriptionByAlias}

  /eep/subscriptions/{subscriptionId}/pause:
    post:
      operationId: eepPauseSubscription
      summary: Pause a subscription. Within retention, nothing is lost
      security: *write
      parameters: [$subscriptionId, $idempotencyKey]
      requestBody: {json: $Nothing}
      responses:
        "200": {description: The subscription, json: $EepSubscription}

  /eep/subscriptions/{subscriptionId}/resume:
    post:
      operationId: eepResumeSubscription
      summary: Resume a paused subscription
      security: *write
      parameters: [$subscriptionId, $idempotencyKey]
      requestBody: {json: $Resumption}
      responses:
        "200": {description: "The subscription, with its `gaps`", json: $EepSubscription}

  /eep/subscriptions/{subscriptionId}/rotate-secret:
    post:
      operationId: eepRotateSubscriptionSecret
      summary: Give a subscription a new secret
      security: *write
      parameters: [$subscriptionId, $idempotencyKey]
      requestBody: {json: $Rotation}
      responses:
        "200":
          description: If the host made the secret, it is in `delivery_secret`
          json: $Rotated

  /eep/subscriptions/{subscriptionId}/redeliver:
    post:
      operationId: eepRedeliver
      summary: Send events again under their original ids
      security: *write
      parameters: [$subscriptionId, $idempotencyKey]
      requestBody:
        required: true
        json:
          type: object
          required: [event_ids]
          additionalProperties: false
          properties: {event_ids: $EventIds}
      responses:
        "202": {description: The deliveries are queued, json: $Redelivery}

  /eep/subscriptions/{subscriptionId}/test:
    post:
      operationId: eepTestSubscription
      summary: Send a test event to this subscription alone
      security: *write
      parameters: [$subscriptionId, $idempotencyKey]
      responses:
        "202": {description: The event is stored, json: $TestEvent}

  /eep/subscriptions/{subscriptionId}/delivery-log:
    get:
      operationId: eepGetDeliveryLog
      summary: The attempts at deliveries, and the gaps
      security: *read
      parameters: [$subscriptionId, $attemptEvent, $attemptStatus, $limit, $cursor]
      responses:
        "200": {description: "A page of up to 1,000; 100 by default", json: $DeliveryLog}

  /eep/schemas/delivery-log.json:
    get:
      operationId: eepGetDeliveryLogSchema
      summary: The JSON Schema of the delivery log
      security: []
      responses:
        "200":
          description: The schema
          content: {application/schema+json: {schema: {type: object}}}

components:
  schemas:
    EepSubscription:
      allOf: [$SubscriptionTerms]
      required: [subscription_id, source_did, event_types, delivery_method]
      properties:
        subscription_id: {type: string}
        event_types: {type: array, items: {type: string}}
        delivery_method: {enum: [webhook, sse]}
        delivery_url: {type: string}
        delivery_secret: {type: string, description: Shown once}
        message: {type: string, description: Why the challenge failed}
