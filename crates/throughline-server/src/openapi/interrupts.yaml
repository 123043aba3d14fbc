tags:
  - name: Interrupts
    description: |
      Approvals, questions and callbacks. Of two answers exactly one wins. Once an interrupt is over,
      for whatever reason, the answer is `409 interrupt_already_resolved`.
each: {tags: [Interrupts], responses: {default: $Refused}}

paths:
  /api/approvals:
    get:
      operationId: listApprovals
      summary: The open interrupts, each with a signed link for a key that may answer
      security: [apiKey: [approvals:respond], apiKey: [runs:read]]
      parameters:
        - name: intent
          in: query
          description: A link for `inspect` cannot answer
          schema: {type: string, enum: [resolve, inspect], default: resolve}
        - name: expires_in
          in: query
          description: By default a link lasts as long as its interrupt
          schema: $Duration
        - $limit
        - $cursor
      responses:
        "200":
          description: The interrupts of up to 1,000 runs, newest first; 100 by default
          json:
            type: object
            required: [approvals]
            properties: {approvals: {type: array, items: $OpenInterrupt}, nextCursor: $NextCursor}

  /runs/{runId}/interrupts/{nodeId}:
    post:
      operationId: resolveInterruptByRun
      summary: Answer a step's interrupt
      security: [apiKey: [approvals:respond]]
      parameters:
        - $runId
        - {name: nodeId, in: path, required: true, schema: {type: string}}
        - $idempotencyKey
      requestBody: {required: true, json: $Answer}
      responses:
        "200": {description: The answer was taken, json: $Resolution}

  /interrupts/{token}:
    parameters:
      - name: token
        in: path
        required: true
        description: From a signed link. It is the credential
        schema: {type: string}
    get:
      operationId: inspectInterruptByToken
      summary: What an interrupt asks
      security: []
      responses:
        "200":
          description: The request
          json:
            type: object
            required: [kind, key, data]
            properties:
              kind: $InterruptKind
              key: {type: string}
              data: {type: object}
              resumeSchema: {}
              timeoutMs: {type: integer}
        "303": {description: "If `Accept` begins with `text/html`, on to the console's page for it"}
    post:
      operationId: resolveInterruptByToken
      summary: Answer an interrupt by its link
      description: With a key the answer has a name, as approvers and quorums need.
      security: [{}, apiKey: [approvals:respond]]
      parameters: [$idempotencyKey]
      requestBody: {required: true, json: $Answer}
      responses:
        "200": {description: The answer was taken, json: $Resolution}

  /callbacks/{callbackToken}:
    post:
      operationId: callBack
      summary: Give a `wait_for_event` step its event
      security: []
      parameters:
        - name: callbackToken
          in: path
          required: true
          description: From `callback_url`. It is the credential
          schema: {type: string}
      requestBody:
        content:
          application/json: {schema: {}}
          application/x-www-form-urlencoded: {schema: {type: object}}
      responses:
        "200":
          description: The event ended the wait, or is kept until the wait begins in the run or its retry
          json: {type: object, required: [received], properties: {received: {const: true}}}

components:
  schemas:
    InterruptKind: {enum: [approval, clarification, external-event, custom]}
    OpenInterrupt:
      type: object
      required: [runId, workflowId, nodeId, interruptId, kind, title, requestedAt]
      properties:
        runId: $Id
        workflowId: $Name
        nodeId: {type: string}
        interruptId: {type: string}
        kind: $InterruptKind
        title: {type: string}
        requestedAt: $Time
        timesOutAt: $Time
        votedBy: {type: array, items: {type: string}}
        link: {type: string, description: "With `token`, only for a key with `approvals:respond`"}
        token: {type: string}
    Answer:
      type: object
      required: [resumeValue]
      additionalProperties: false
      properties:
        resumeValue:
          anyOf:
            - title: To an approval
              type: object
              required: [action]
              properties:
                action: {enum: [accept, reject, edit-accept, refine, ask]}
                feedback: {type: string}
                editedArtifactData: {}
                refineFeedback:
                  type: object
                  properties: {scope: {type: string}, text: {type: string}}
                question: {type: string}
            - title: To questions
              type: object
              required: [answers]
              properties:
                answers:
                  type: array
                  items: {type: object, properties: {id: {type: string}, answer: {}}}
            - title: The event that a step waits for
    Resolution:
      type: object
      required: [runId, nodeId, status]
      properties: {runId: $Id, nodeId: {type: string}, status: $RunStatus}
