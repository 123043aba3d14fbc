tags: [{name: Keys and secrets}]
each: {tags: [Keys and secrets], responses: {default: $Refused}}

paths:
  /api/keys:
    post:
      operationId: createKey
      summary: Make a key
      description: It needs a role, scopes or sources, and gets no scope that its maker lacks.
      security: [apiKey: [admin]]
      parameters: [$idempotencyKey]
      requestBody:
        required: true
        json:
          type: object
          additionalProperties: false
          properties:
            name:
              description: By default its id. Keys that share a name share votes and subscriptions
              type: string
              minLength: 1
              maxLength: 256
            role: $Role
            scopes: {type: array, minItems: 1, items: $Scope, description: In place of a role}
            sources:
              description: Confines the key to these entities
              type: array
              maxItems: 100
              items: $Name
            expires_in: $Duration
      responses:
        "201":
          description: The key, whose text is shown this once
          json: {allOf: [$Key], required: [key], properties: {key: {type: string}}}
    get:
      operationId: listKeys
      summary: The tenant's keys, revoked ones too
      security: [apiKey: [admin]]
      parameters: [{name: name, in: query, schema: {type: string}}, $limit, $cursor]
      responses:
        "200":
          description: A page of up to 1,000; 100 by default
          json:
            type: object
            required: [keys]
            properties: {keys: {type: array, items: $Key}, nextCursor: $NextCursor}

  /api/keys/{keyId}:
    delete:
      operationId: revokeKey
      summary: Revoke a key
      security: [apiKey: [admin]]
      parameters: [{name: keyId, in: path, required: true, schema: {type: string}}, $idempotencyKey]
      responses:
        "204": {description: "It is refused from its next request on, and its streams end"}

components:
  schemas:
    Key:
      type: object
      required: [id, name, role, did, scopes, sources, created_at]
      properties:
        id: {type: string}
        name: {type: string}
        role: {anyOf: [$Role, {type: "null"}]}
        did: {type: string}
        scopes: {type: array, items: $Scope}
        sources: {type: array, items: $Name}
        created_at: $Time
        expires_at: $Time
        revoked_at: $Time
