tags:
  - name: EEP discovery
    description: |
      A public entity needs no key. Without a key that reaches it, a private one is `404`, like one
      that does not exist. A wrong or revoked key is `401` for either.
each: {tags: [EEP discovery], responses: {default: $RefusedByEep}}

paths:
  /.well-known/eep.json:
    get:
      operationId: eepGetManifest
      summary: What the host offers of EEP
      security: []
      parameters: [$ifNoneMatch]
      responses:
        "200":
          description: The manifest
          json:
            type: object
            required: [did, eep_version, layers, supported_content_types]
            properties:
              did: {type: string}
              eep_version: {const: "0.1"}
              layers: {type: object, additionalProperties: {type: string}}
              supported_content_types: {type: array, items: {type: string}}
        "304": $Unchanged

  /.well-known/did.json:
    get: &host-did
      operationId: eepGetHostDid
      summary: The host's DID document
      security: []
      parameters: [$ifNoneMatch]
      responses: &did-document
        "200": {description: The document, json: $DidDocument}
        "304": $Unchanged

  /did.json:
    description: Where `did:web` looks if the public URL has a path
    get: {<<: *host-did, operationId: eepGetHostDidUnderPath}

  /u:
    get:
      operationId: eepGetHost
      summary: The host as an entity. It lists no others
      security: []
      parameters: [$ifNoneMatch]
      responses: &card
        "200":
          description: The entity, in the form that `Accept` prefers
          content:
            application/json: {schema: $EntityCard}
            text/markdown: {}
            text/toon: {}
        "304": $Unchanged

  /u/{tenant}/{entity}:
    get:
      operationId: eepGetEntity
      summary: An entity's profile and addresses
      security: &optional [{}, apiKey: [read:events]]
      parameters: [$tenant, $entity, $proofs, $ifNoneMatch]
      responses: *card

  /u/{tenant}/{entity}/did.json:
    get:
      operationId: eepGetEntityDid
      summary: An entity's DID document
      security: *optional
      parameters: [$tenant, $entity, $ifNoneMatch]
      responses: *did-document

  /resolve:
    get:
      operationId: eepResolve
      summary: An entity, by its DID
      security: *optional
      parameters: [{name: did, in: query, required: true, schema: $Source}, $proofs, $ifNoneMatch]
      responses: *card

  /eep/gates/{did}:
    get:
      operationId: eepGetGates
      summary: An entity's gates, without issuers and the members of allowlists
      security: [{}, apiKey: [read:events], apiKey: [read:gates]]
      parameters: [{name: did, in: path, required: true, schema: $Source}, $ifNoneMatch]
      responses:
        "200": {description: The gates, json: $Gates}
        "304": $Unchanged

  /health:
    get:
      operationId: eepGetHealth
      summary: Whether the process answers
      security: []
      responses:
        "200": {description: It does, json: $Healthy}

components:
  schemas:
    DidDocument:
      type: object
      required: ["@context", id, service]
      properties:
        "@context": {type: array, items: {type: string}}
        id: {type: string}
        service: {type: array, items: {type: object, required: [id, type, serviceEndpoint]}}
    EntityCard:
      type: object
      required: [name, did, url, profile, capabilities, eep, did_document]
      properties:
        name: $Name
        did: {type: string}
        url: {type: string}
        profile: {type: object}
        capabilities: {type: object, required: [subscribe, stream, history, pulse]}
        eep:
          type: object
          required: [version, endpoint, supported_delivery, supported_event_types, identity]
        did_document: $DidDocument
