tags: [{name: Forks, description: "Retrying, forking and comparing runs"}]
each: {tags: [Forks], responses: {default: $Refused}}

paths:
  /api/runs/{runId}/retry:
    post:
      operationId: retryRun
      summary: Go on from a run's failed step, in a new run
      security: [apiKey: [runs:create, runs:read]]
      parameters: [$runId, $idempotencyKey]
      requestBody: {json: $Nothing}
      responses:
        "201": {description: The new run is stored, json: $Fork}

  /api/runs/{runId}/steps/{nodeId}/results:
    get:
      operationId: listResults
      tags: [Runs]
      summary: The outputs of a loop that has completed, a page at a time
      security: [apiKey: [runs:read]]
      parameters:
        - $runId
        - {name: nodeId, in: path, required: true, schema: {type: string}}
        - $cursor
        - $limit
      responses:
        "200":
          description: Up to about 1 MiB of passes, in their order
          json:
            type: object
            required: [from, results]
            properties:
              from: {type: integer, description: The index of the first result}
              results: {type: [array, string], description: A text only if they are sensitive}
              errors: {type: [array, string], description: Of a `for_each`}
              nextCursor: {type: string}

  /runs/{runId}:fork:
    post:
      operationId: forkRun
      summary: Replay a run, or branch from one of its events
      security: [apiKey: [runs:create, runs:read]]
      parameters: [$runId, $idempotencyKey]
      requestBody:
        required: true
        json:
          type: object
          required: [mode]
          additionalProperties: false
          properties:
            mode: {enum: [replay, branch]}
            fromSeq: {type: integer, minimum: 0, description: A branch needs it}
            runOptionsOverlay:
              description: Only for a branch
              type: object
              additionalProperties: false
              properties:
                tags: {type: array, items: {type: string}}
                metadata: {type: object}
                configurable: {type: object}
      responses:
        "201": {description: The new run is stored, json: $Fork}

  /runs/{runId}:diff:
    get:
      operationId: diffRuns
      summary: Where two runs differ
      security: [apiKey: [runs:read]]
      parameters:
        - $runId
        - {name: against, in: query, required: true, schema: $IdInUrl}
      responses:
        "200":
          description: The differences, leaving out ids and times
          json:
            type: object
            required: [a, b, divergedAtSeq, eventDiffs, stateDiff, truncated]
            properties:
              a: $Id
              b: $Id
              divergedAtSeq: {type: [integer, "null"]}
              eventDiffs:
                type: array
                items:
                  type: object
                  required: [seq, op]
                  properties:
                    seq: {type: integer}
                    op: {enum: [changed, added, removed]}
                    aEvent: $RunEvent
                    bEvent: $RunEvent
              stateDiff: {type: object, additionalProperties: {type: object, required: [a, b]}}
              truncated: {type: boolean, description: Whether either run is still going}

  /runs/{runId}/effects:
    get:
      operationId: getRunEffects
      summary: Each attempt of a run at an effect
      security: [apiKey: [runs:read]]
      parameters: [$runId]
      responses:
        "200":
          description: The ledger
          json:
            type: object
            required: [runId, effects]
            properties:
              runId: $Id
              effects:
                type: array
                items:
                  type: object
                  required: [effectId, nodeId, attempt, keying, state, at]
                  properties:
                    effectId: {type: string}
                    nodeId: {type: string}
                    attempt: {type: integer, minimum: 1}
                    keying: {const: activity-recipe}
                    state: {type: string}
                    at: $Time

  /runs/{runId}/ancestry:
    get:
      operationId: getRunAncestry
      summary: The run that started a child
      security: [apiKey: [runs:read]]
      parameters: [$runId]
      responses:
        "200":
          description: Its `parent` is null if it is no child
          json:
            type: object
            required: [runId, hostId, parent]
            properties:
              runId: $Id
              hostId: {type: string}
              parent: {type: [object, "null"], required: [runId, hostId, cause]}

components:
  schemas:
    Fork:
      type: object
      required: [runId, sourceRunId, status, eventsUrl]
      properties:
        runId: $Id
        sourceRunId: $Id
        status: $RunStatus
        eventsUrl: {type: string}
        mode: {enum: [replay, branch]}
        fromSeq: {type: integer}
