tags: [{name: Publishing, description: Events and the entities that they come from}]
each: {tags: [Publishing], responses: {default: $Refused}}

paths:
  /api/events:
    post:
      operationId: publishEvents
      summary: Publish an event, or a batch that is stored whole or not at all
      security: [apiKey: [events:publish]]
      parameters: [$idempotencyKey]
      requestBody:
        required: true
        description: Up to 8 MiB
        json: {oneOf: [$NewEvent, {type: array, minItems: 1, maxItems: 1000, items: $NewEvent}]}
      responses:
        "201":
          description: The event's `id`, or a batch's `ids`
          json:
            type: object
            oneOf: [{required: [id]}, {required: [ids]}]
            properties: {id: {type: string}, ids: {type: array, items: {type: string}}}

  /api/entities:
    get:
      operationId: listEntities
      summary: The tenant's entities, without their profiles and gates
      security: [apiKey: [admin]]
      parameters: [$limit, $cursor]
      responses:
        "200":
          description: A page of up to 1,000; 100 by default
          json:
            type: object
            required: [entities]
            properties: {entities: {type: array, items: $Entity}, nextCursor: $NextCursor}

  /api/entities/{entity}:
    parameters: [$entity]
    get:
      operationId: getEntitySettings
      summary: An entity's profile, visibility and gates
      security: [apiKey: [admin]]
      responses:
        "200": {description: The entity, json: $Entity}
    put:
      operationId: putEntity
      summary: Replace an entity's settings. What the body leaves out is cleared, except gates
      security: [apiKey: [admin]]
      parameters: [$idempotencyKey]
      requestBody:
        json:
          type: object
          additionalProperties: false
          properties:
            visibility: {enum: [private, public], default: private}
            chat:
              description: Whether other tenants take part in a public entity's chat
              enum: [private, public]
              default: private
            profile:
              description: Any object of up to 16 KiB
              type: object
              properties: {event_types: {type: array, items: $Pattern}}
            gates: {anyOf: [$Gates, {type: "null"}], description: Null removes them}
      responses:
        "200": {description: The entity existed, json: $Entity}
        "201": {description: The entity is new, json: $Entity}

components:
  schemas:
    NewEvent:
      type: object
      required: [source, type]
      additionalProperties: false
      properties:
        source: $Source
        type:
          description: "`dev.openwop.*` and `com.eep.*` are the host's own"
          type: string
          maxLength: 256
          pattern: '^[a-z][a-z0-9]*(\.[a-z][a-z0-9_]*)+$'
          examples: [com.example.invoice.paid]
        data: {type: object, description: Up to 1 MiB}
        subject: {type: string, maxLength: 256}
        idempotency_key:
          description: For 25 hours, the same event under this key and source adds nothing
          type: string
          maxLength: 256
    Entity:
      type: object
      required: [name, did, url, visibility, chat, gated]
      properties:
        name: $Name
        did: {type: string}
        url: {type: string}
        visibility: {enum: [private, public]}
        chat: {enum: [private, public]}
        gated: {type: boolean}
        profile: {type: [object, "null"]}
        gates: {type: [object, "null"], description: As they were saved}
    Gates:
      type: object
      required: [default_tier, tiers]
      properties:
        default_tier: {type: string}
        fallback_behavior: {enum: [restrict, default]}
        issuers: {type: object, description: Each issuer's public JWK or JWK set}
        tiers:
          type: object
          additionalProperties:
            type: object
            required: [requirements, access]
            properties:
              access: {type: array, items: {type: string}}
              requirements:
                type: array
                items:
                  type: object
                  required: [type]
                  properties: {type: {enum: [allowlist, credential, combined]}}
      examples:
        - {default_tier: open, tiers: {open: {requirements: [], access: ["profile.*", "events.*"]}}}
