tags: [{name: Host, description: What the host offers and how it is doing}]
each: {tags: [Host], responses: {default: $Refused}}

paths:
  /.well-known/openwop:
    get:
      operationId: getCapabilities
      summary: What the host offers of OpenWOP
      security: []
      parameters: [$ifNoneMatch]
      responses:
        "200":
          description: The versions, and a member for each family that works
          json:
            type: object
            required: [protocolVersions, preferredVersion, implementation, limits]
            properties:
              protocolVersions: {type: array, items: {type: string}}
              preferredVersion: {type: string}
              implementation: {type: object, required: [name, version]}
              limits: {type: object}
        "304": $Unchanged

  /openapi.json:
    get:
      operationId: getOpenApi
      summary: This document
      security: []
      responses:
        "200": {description: OpenAPI 3.1, json: {type: object, required: [openapi, paths]}}

  /host/effect-seams:
    get:
      operationId: getEffectSeams
      summary: The ways out of a run, and what keeps a replay from each
      security: [apiKey: [runs:read]]
      responses:
        "200":
          description: The manifest
          json:
            type: object
            required: [manifestVersion, host, seams]
            properties:
              manifestVersion: {const: "1"}
              host: {type: object, required: [name, build]}
              seams:
                type: array
                items: {type: object, required: [seam, kind, guarded, guardedBy, branchReFires]}

  /healthz:
    get:
      operationId: getHealth
      summary: Whether the process answers
      security: []
      responses:
        "200": {description: It does, json: $Healthy}

  /readyz:
    get:
      operationId: getReadiness
      summary: Whether the host and its database can take work
      security: []
      responses:
        "200":
          description: They can. Otherwise the answer is `503`
          json: {type: object, required: [status], properties: {status: {const: ready}}}

  /metrics:
    get:
      operationId: getMetrics
      summary: This node's counts, of all tenants together
      description: For an admin of the tenant `default`, or the bearer of `THROUGHLINE_METRICS_TOKEN`.
      security: [apiKey: [admin]]
      responses:
        "200": {description: In Prometheus's text format, content: {text/plain: {}}}

components:
  schemas:
    Healthy: {type: object, required: [status], properties: {status: {const: ok}}}
