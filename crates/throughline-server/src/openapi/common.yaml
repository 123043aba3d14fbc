# What the other files share. `mod.rs` explains the shorthands.
openapi: 3.1.0
info:
  title: Throughline
  license: {name: Apache-2.0, identifier: Apache-2.0}
  description: |
    A durable workflow host (OpenWOP 2.0) and event publisher (EEP 0.1). This document has every
    route but the pages under `/console`, which are for browsers.

    The key decides the tenant. An operation's `security` lists the scopes that the key needs: all
    of one entry, from any entry. A key that is confined to entities can use only `read:events`,
    `read:subscriptions` and `write:subscriptions`.

    In a request's body, null counts as absent unless a member says otherwise, and no body counts as
    `{}`. A wrong method is `404`, like a wrong path. Every `GET` route takes `HEAD` too.

components:
  securitySchemes:
    apiKey: {type: http, scheme: bearer, description: An API key}
    apiKeyInQuery:
      type: apiKey
      in: query
      name: api_key
      description: The same key, for a browser's stream or socket, which can set no header

  parameters:
    idempotencyKey:
      name: Idempotency-Key
      in: header
      description: For 25 hours, the same request under this key gets the stored reply
      schema: {type: string, pattern: "^[A-Za-z0-9._~-]{22,128}$"}
    ifNoneMatch: {name: If-None-Match, in: header, schema: {type: string}}
    limit:
      name: limit
      in: query
      description: The most items on the page. A larger number than the list allows is clamped
      schema: {type: integer, minimum: 1}
    cursor:
      name: cursor
      in: query
      description: From the previous page of the same list
      schema: {type: string}
    workflowId: {name: workflowId, in: path, required: true, schema: $Name}
    runId: {name: runId, in: path, required: true, schema: $IdInUrl}
    subscriptionId: {name: subscriptionId, in: path, required: true, schema: {type: string}}
    tenant: {name: tenant, in: path, required: true, schema: $Name}
    entity: {name: entity, in: path, required: true, schema: $Name}
    proofs:
      name: X-EEP-Proofs
      in: header
      description: A JSON array of proofs, for an entity with gates
      schema: {type: string}

  headers:
    RetryAfter:
      description: Seconds to wait, when the same request may succeed later
      schema: {type: integer, minimum: 1}

  responses:
    Refused:
      description: A refusal in OpenWOP's envelope. Its code fixes the status
      headers: {Retry-After: $RetryAfter}
      json: $Error
    RefusedByEep:
      description: A refusal as an RFC 9457 problem
      headers: {Retry-After: $RetryAfter}
      content: {application/problem+json: {schema: $Problem}}
    Unchanged: {description: The version in `If-None-Match` is current}

  schemas:
    Error:
      type: object
      required: [error, message]
      additionalProperties: false
      properties:
        error: $ErrorCode
        message: {type: string}
        details: {type: object, description: "Such as `field`, `requiredScope` or `problems`"}
    # The host fills in the values of these four.
    ErrorCode: {type: string}
    RunStatus: {type: string}
    Role: {type: string}
    Scope: {type: string}
    Problem:
      type: object
      required: [type, title, status]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        detail: {type: string}
        error: {type: string, description: The problem's name in snake case}
        message: {type: string}
        oldest_retained_event_id: {type: [string, "null"], description: In a `410`}

    Name: {type: string, pattern: "^[A-Za-z0-9._~:-]{1,128}$"}
    Id:
      description: An id that is bound to its tenant, as `default/run_…`
      type: string
      pattern: "^[A-Za-z0-9._-]+/[A-Za-z0-9._~:-]+$"
    IdInUrl: {type: string, description: "An id with `~2F` for its slash, as `default~2Frun_…`"}
    Time: {type: string, format: date-time}
    Duration:
      description: A number of seconds, or a duration such as `90d`
      type: [string, number]
      examples: [1h]
    NextCursor: {type: string, description: Present only while more remain}
    Source: {type: string, description: "An entity's name in the key's tenant, or its DID or URL"}
    Url: {type: string, format: uri, maxLength: 2048}
    SigningSecret:
      description: "`whsec_` and the base64 of 24 to 64 bytes"
      type: string
      pattern: "^whsec_[A-Za-z0-9+/]{32,86}={0,2}$"
    Nothing: {type: object, additionalProperties: false}
