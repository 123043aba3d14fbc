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

  /api/secrets:
    get:
      operationId: listSecrets
      summary: The names of the secrets. No route gives a value
      security: [apiKey: [secrets:write]]
      parameters: [$limit, $cursor]
      responses:
        "200":
          description: A page of up to 1,000; 100 by default
          json:
            type: object
            required: [secrets]
            properties:
              secrets:
                type: array
                items:
                  type: object
                  required: [name, hosts, updated_at]
                  additionalProperties: false
                  properties: {name: $SecretName, hosts: $Hosts, updated_at: $Time}
              nextCursor: $NextCursor

  /api/secrets/{secretName}:
    parameters: [{name: secretName, in: path, required: true, schema: $SecretName}]
    put:
      operationId: putSecret
      summary: Store a secret
      security: [apiKey: [secrets:write]]
      parameters: [$idempotencyKey]
      requestBody:
        required: true
        json:
          type: object
          required: [value]
          additionalProperties: false
          properties:
            value: {type: string, description: Up to 64 KiB}
            hosts: $Hosts
      responses:
        "204": {description: It is in force at the next use}
    delete:
      operationId: deleteSecret
      summary: Delete a secret
      security: [apiKey: [secrets:write]]
      parameters: [$idempotencyKey]
      responses:
        "204": {description: It is gone}

  /api/vars:
    get:
      operationId: listVars
      summary: The vars, with their values
      security: [apiKey: [manifest:read]]
      parameters: [$limit, $cursor]
      responses:
        "200":
          description: A page of up to 1,000; 100 by default
          json:
            type: object
            required: [vars]
            properties:
              vars:
                type: array
                items:
                  type: object
                  required: [name, value, updated_at]
                  additionalProperties: false
                  properties: {name: $SecretName, value: $VarValue, updated_at: $Time}
              nextCursor: $NextCursor

  /api/vars/{varName}:
    parameters: [{name: varName, in: path, required: true, schema: $SecretName}]
    put:
      operationId: putVar
      summary: Set a var
      security: [apiKey: [workflows:write]]
      parameters: [$idempotencyKey]
      requestBody:
        required: true
        json:
          type: object
          required: [value]
          additionalProperties: false
          properties: {value: $VarValue}
      responses:
        "204": {description: Runs that start or are retried from now on read it}
    delete:
      operationId: deleteVar
      summary: Delete a var
      security: [apiKey: [workflows:write]]
      parameters: [$idempotencyKey]
      responses:
        "204": {description: It is gone}

components:
  schemas:
    Hosts:
      type: array
      maxItems: 32
      items: {type: string, examples: [api.example.com, "*.example.com", "https://example.com:8443"]}
      description: Where a secret may be sent. If left out, it keeps those that it has
    VarValue: {description: Any JSON value of up to 16 KiB}
    SecretName: {type: string, pattern: "^[A-Za-z_][A-Za-z0-9_]{0,127}$"}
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
