tags: [{name: Runs, description: "Starting, reading and steering runs"}]
each: {tags: [Runs], responses: {default: $Refused}}

paths:
  /runs:
    post:
      operationId: createRun
      summary: Start a run
      security: [apiKey: [runs:create]]
      parameters: [$idempotencyKey, $dedup]
      requestBody:
        required: true
        json:
          type: object
          required: [workflowId]
          additionalProperties: false
          properties:
            workflowId: $Name
            tenantId: {type: string, description: "If given, it must be the key's tenant"}
            <<: &start-options
              inputs: {type: object}
              scopeId: {type: string, description: What `OpenWOP-Dedup` compares}
              tags: {type: array, items: {type: string}}
              metadata: {type: object}
              configurable: {type: object}
      responses:
        "201":
          description: The run is stored. Its status here is never a terminal one
          json:
            type: object
            required: [runId, status, eventsUrl, statusUrl]
            properties:
              runId: $Id
              status: $RunStatus
              eventsUrl: {type: string}
              statusUrl: {type: string}
    get:
      operationId: listRuns
      summary: The runs, newest first
      security: [apiKey: [runs:read]]
      parameters:
        - {name: workflowId, in: query, schema: $Name}
        - {name: status, in: query, schema: $RunStatus}
        - $limit
        - $cursor
      responses:
        "200":
          description: A page of up to 100; 50 by default
          json:
            type: object
            required: [runs]
            properties: {runs: {type: array, items: $Run}, nextCursor: $NextCursor}

  /api/workflows/{workflowId}/run:
    post:
      operationId: runWorkflow
      summary: Start a run and wait for its end
      security: [apiKey: [runs:create, runs:read]]
      parameters:
        - $workflowId
        - {name: timeout, in: query, description: 30 s by default and 1 h at most, schema: $Duration}
        - $idempotencyKey
        - $dedup
      requestBody:
        json: {type: object, additionalProperties: false, properties: *start-options}
      responses:
        "200": {description: The run has ended, json: $RunResult}
        "202": {description: The run goes on, json: $RunResult}

  /runs/{runId}:
    get:
      operationId: getRun
      summary: A run's snapshot
      security: [apiKey: [runs:read]]
      parameters: [$runId, $ifNoneMatch]
      responses:
        "200": {description: "The snapshot, with an `ETag`", json: $Run}
        "304": $Unchanged

  /api/runs/{runId}:
    delete:
      operationId: deleteRun
      summary: Erase an ended run's data
      security: [apiKey: [admin]]
      parameters: [$runId, $idempotencyKey]
      responses:
        "204": {description: "The run is gone, and its events have lost their payloads"}

  /runs/{runId}/events:
    get:
      operationId: streamRunEvents
      summary: Follow a run's events
      security: [apiKey: [runs:read]]
      parameters:
        - $runId
        - name: streamMode
          in: query
          description: "`values`, or any of `updates` (the default), `messages` and `debug`"
          schema:
            type: string
            pattern: "^(values|(updates|messages|debug)(,(updates|messages|debug))*)$"
        - name: bufferMs
          in: query
          description: Gathers events into `batch` frames
          schema: {type: integer, minimum: 0, maximum: 5000}
        - {name: resumable, in: query, description: Every stream is, schema: {type: boolean}}
        - name: Last-Event-ID
          in: header
          description: Only events above this sequence. One past the end is no error
          schema: {type: string, pattern: "^[0-9]+$"}
      responses:
        "200":
          description: Server-sent events until the run ends. A frame's `id` is the event's sequence
          content: {text/event-stream: {}}

  /runs/{runId}/events/poll:
    get:
      operationId: pollRunEvents
      summary: Read a run's events, waiting for one if there is none
      security: [apiKey: [runs:read]]
      parameters:
        - $runId
        - {name: afterSequence, in: query, schema: {type: integer, minimum: -1}}
        - name: timeout
          in: query
          description: In seconds
          schema: {type: integer, minimum: 1, maximum: 60, default: 28}
      responses:
        "200":
          description: The events above `afterSequence`
          json:
            type: object
            required: [runId, events, lastSequence, status, isTerminal]
            properties:
              runId: $Id
              events: {type: array, items: $RunEvent}
              lastSequence: {type: integer}
              status: $RunStatus
              isTerminal: {type: boolean}

  /runs/{runId}/cancel:
    post:
      operationId: cancelRun
      summary: Cancel a run
      security: [apiKey: [runs:cancel]]
      parameters: [$runId, $idempotencyKey]
      requestBody: {json: {type: object, properties: {reason: $Reason}}}
      responses:
        "200":
          description: The run is cancelled, or is undoing its steps first
          json:
            type: object
            required: [runId, status]
            properties: {runId: $Id, status: {enum: [cancelled, cancelling]}}

  /runs:bulk-cancel:
    post:
      operationId: bulkCancelRuns
      summary: Cancel several runs
      security: [apiKey: [runs:cancel]]
      parameters: [$idempotencyKey]
      requestBody:
        required: true
        json:
          type: object
          required: [runIds]
          additionalProperties: false
          properties:
            runIds: {type: array, minItems: 1, maxItems: 100, items: {type: string}}
            reason: $Reason
      responses:
        "200":
          description: A result for each id, in order
          json:
            type: object
            required: [results]
            properties:
              results:
                type: array
                items:
                  type: object
                  required: [runId, ok]
                  properties:
                    runId: {type: string}
                    ok: {type: boolean}
                    status: {enum: [cancelled, cancelling]}
                    error: $Error

  /runs/{runId}:pause:
    post:
      operationId: pauseRun
      summary: Pause a running run
      security: [apiKey: [runs:cancel]]
      parameters: [$runId, $idempotencyKey]
      requestBody:
        json:
          type: object
          additionalProperties: false
          properties:
            reason: $Reason
            drainPolicy: {enum: [drain-current-node, immediate], default: drain-current-node}
      responses:
        "202":
          description: The run is paused
          json:
            type: object
            required: [runId, status, pausedAt]
            properties: {runId: $Id, status: {const: paused}, pausedAt: $Time}

  /runs/{runId}:resume:
    post:
      operationId: resumeRun
      summary: Resume a paused run
      security: [apiKey: [runs:cancel]]
      parameters: [$runId, $idempotencyKey]
      requestBody:
        json: {type: object, additionalProperties: false, properties: {reason: $Reason}}
      responses:
        "202":
          description: The run goes on
          json:
            type: object
            required: [runId, status, resumedAt]
            properties: {runId: $Id, status: {const: running}, resumedAt: $Time}

  /runs/{runId}/compensation:
    get:
      operationId: getRunCompensation
      summary: What a run is undoing, and each attempt so far
      security: [apiKey: [runs:read]]
      parameters: [$runId]
      responses:
        "200":
          description: The plan, which is empty until the run begins to undo
          json:
            type: object
            required: [runId, status, plan, attempts]
            properties:
              runId: $Id
              status: {type: string}
              plan: {type: array, items: {type: object, required: [nodeId, order]}}
              attempts: {type: array, items: {type: object}}

components:
  parameters:
    dedup:
      name: OpenWOP-Dedup
      in: header
      description: A live run with the same `scopeId` then gives `409 run_already_active`
      schema: {type: string, enum: [enforce]}

  schemas:
    Reason: {type: string, maxLength: 512}
    Failure:
      type: object
      required: [code, message]
      properties: {code: $ErrorCode, message: {type: string}, details: {type: object}}
    Run:
      type: object
      required: [runId, workflowId, status, owner, eventLogSchemaVersion, startedAt, nodeStates]
      properties:
        runId: $Id
        workflowId: $Name
        status: $RunStatus
        owner: {type: object, required: [tenant, subject]}
        eventLogSchemaVersion: {type: integer}
        currentNodeId: {type: string}
        error: $Failure
        startedAt: $Time
        completedAt: $Time
        inputs: {type: object}
        variables: {type: object}
        channels: {type: object}
        nodeStates: {type: object, description: By step}
        compensationStatus: {type: string}
        configurable: {type: object}
        tags: {type: array, items: {type: string}}
        metadata: {type: object}
        parentRunId: $Id
    RunResult:
      type: object
      required: [runId, status]
      properties: {runId: $Id, status: $RunStatus, outputs: {type: object}, error: $Failure}
    RunEvent:
      type: object
      required: [eventId, runId, sequence, type, timestamp, schemaVersion, payload]
      properties:
        eventId: {type: string}
        runId: $Id
        sequence: {type: integer, minimum: 0}
        type: {type: string, examples: [run.completed]}
        nodeId: {type: string}
        timestamp: $Time
        schemaVersion: {type: integer}
        payload: {type: object}
