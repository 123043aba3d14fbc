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
