tags: [{name: Webhooks, description: "OpenWOP's webhooks, which follow every run of a tenant"}]
each:
  tags: [Webhooks]
  security: [apiKey: [webhooks:manage]]
  responses: {default: $Refused}

paths:
  /webhooks:
    post:
      operationId: registerWebhook
      summary: Register a webhook
      description: A live key with the same name as this one must have `runs:read`.
      parameters: [$idempotencyKey]
      requestBody:
        required: true
        json:
          type: object
          required: [url, events]
          additionalProperties: false
          properties:
            url: $Url
            events:
              type: array
              minItems: 1
              maxItems: 200
              items: {type: string, maxLength: 256, pattern: '^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)+$'}
              examples: [[run.completed]]
            tags: {type: array, maxItems: 200, items: {type: string, maxLength: 256}}
            secret: {type: string, minLength: 1, maxLength: 1024}
            signatureAlgorithms:
              description: "`standard-webhooks-1` needs a `whsec_` secret, and challenges the endpoint"
              type: array
              uniqueItems: true
              items: {enum: [v1, standard-webhooks-1]}
              contains: {const: v1}
      responses:
        "201":
          description: The webhook
          json:
            type: object
            required: [webhookId, subscriptionId, url, eventTypes, createdAt]
            properties:
              webhookId: $Id
              subscriptionId: $Id
              url: {type: string}
              eventTypes: {type: array, items: {type: string}}
              createdAt: $Time
              secret: {type: string, description: "Shown this once, if the host made it"}
              signatureAlgorithms: {type: array, items: {type: string}}

  /webhooks/{webhookId}:
    delete:
      operationId: unregisterWebhook
      summary: Delete a webhook
      parameters: [$webhookId, $idempotencyKey]
      responses:
        "204": {description: It is gone}

  /webhooks/{webhookId}/rotate-secret:
    post:
      operationId: rotateWebhookSecret
      summary: Give a new secret to a webhook that has `standard-webhooks-1`
      parameters: [$webhookId, $idempotencyKey]
      requestBody:
        required: true
        json:
          type: object
          required: [secret]
          additionalProperties: false
          properties: {secret: $SigningSecret}
      responses:
        "200":
          description: Both secrets sign until the old one ends
          json:
            type: object
            required: [rotatedAt, previousSecretExpiresAt]
            properties: {rotatedAt: $Time, previousSecretExpiresAt: $Time}

  /webhooks/{webhookId}/dead-letters:
    get:
      operationId: listDeadLetters
      summary: The deliveries that used up their attempts, newest first
      parameters: [$webhookId, $limit, $cursor]
      responses:
        "200":
          description: A page of up to 1,000; 100 by default
          json:
            type: object
            required: [deliveries]
            properties: {deliveries: {type: array, items: $DeadLetter}, nextCursor: $NextCursor}

components:
  parameters:
    webhookId: {name: webhookId, in: path, required: true, schema: $IdInUrl}
  schemas:
    DeadLetter:
      type: object
      required: [deliveryId, webhookId, runId, eventId, eventType, attempts, deadLetteredAt, reason]
      properties:
        deliveryId: $Id
        webhookId: $Id
        runId: $Id
        eventId: {type: string}
        eventType: {type: string}
        attempts: {type: integer}
        deadLetteredAt: $Time
        expiresAt: $Time
        reason: {const: retries_exhausted}
        lastStatus: {type: integer}
