tags: [{name: Workflows, description: Definitions and their triggers}]
each: {tags: [Workflows], responses: {default: $Refused}}

paths:
  /api/workflows:
    get:
      operationId: listWorkflows
      summary: The workflows, by id
      security: [apiKey: [manifest:read]]
      parameters: [$limit, $cursor]
      responses:
        "200":
          description: A page of up to 1,000; 100 by default
          json:
            type: object
            required: [workflows]
            properties:
              workflows: {type: array, items: $WorkflowHead}
              nextCursor: $NextCursor

  /api/workflows/{workflowId}:
    parameters: [$workflowId]
    put:
      operationId: putWorkflow
      summary: Register a file as the workflow's next revision
      description: |
        The same file again keeps its revision. A refusal lists each problem in `details.problems`.
        A chain pack takes each of its parameters as `?params.NAME=`.
      security: [apiKey: [workflows:write]]
      parameters:
        - {name: chain, in: query, description: Which chain of a pack, schema: {type: string}}
        - $idempotencyKey
      requestBody:
        required: true
        content:
          application/json: {schema: $WorkflowFile}
          application/yaml: {schema: $WorkflowFile}
      responses:
        "200": {description: The workflow existed, json: $Registration}
        "201": {description: The workflow is new, json: $Registration}
    get:
      operationId: getWorkflowRevision
      summary: A workflow's source and definition
      security: [apiKey: [manifest:read]]
      parameters:
        - name: revision
          in: query
          description: By default the current one
          schema: {type: integer, minimum: 1}
      responses:
        "200":
          description: The revision
          json:
            allOf: [$WorkflowHead]
            required: [definition, source]
            properties: {definition: $Definition, source: {type: string}}
    delete:
      operationId: deleteWorkflow
      summary: Stop new runs of a workflow. Those under way go on
      security: [apiKey: [workflows:write]]
      parameters: [$idempotencyKey]
      responses:
        "204": {description: It is gone}

  /workflows/{workflowId}:
    get:
      operationId: getWorkflow
      summary: A workflow as OpenWOP defines it
      security: [apiKey: [manifest:read]]
      parameters: [$workflowId]
      responses:
        "200": {description: The current definition, json: $Definition}

  /api/workflows/{workflowId}/triggers:
    get:
      operationId: listTriggers
      summary: A workflow's triggers, and where each stands
      security: [apiKey: [manifest:read]]
      parameters: [$workflowId]
      responses:
        "200":
          description: All of them
          json:
            type: object
            required: [triggers]
            properties: {triggers: {type: array, items: $Trigger}}

  /hooks/{tenant}/{workflowId}/{trigger}:
    description: |
      Takes no key: the trigger's `verify` names the signature that a request must bear. A method
      that the trigger's `methods` do not list is `404`. By default they list `POST` alone.
    parameters:
      - $tenant
      - $workflowId
      - {name: trigger, in: path, required: true, schema: {type: string}}
    post: &hook
      operationId: postToHook
      summary: Start a run by a webhook trigger
      security: []
      requestBody:
        content:
          application/json: {schema: {}}
          application/x-www-form-urlencoded: {schema: {type: object}}
          text/plain: {schema: {type: string}}
      responses: &hook-responses
        "202":
          description: The run is stored
          json: {type: object, required: [runId], properties: {runId: $Id}}
        "200":
          description: This delivery started a run before, or the trigger's `when` is false
          json:
            type: object
            properties: {runId: $Id, duplicate: {const: true}, ignored: {const: true}}
    put: {<<: *hook, operationId: putToHook}
    patch: {<<: *hook, operationId: patchToHook}
    get: &hook-without-body
      operationId: getFromHook
      summary: Start a run by a webhook trigger
      security: []
      responses: *hook-responses
    delete: {<<: *hook-without-body, operationId: deleteAtHook}
    head: {<<: *hook-without-body, operationId: headOfHook}
    options: {<<: *hook-without-body, operationId: optionsOfHook}

components:
  schemas:
    WorkflowFile:
      description: |
        The short form, an OpenWOP definition or a chain pack. `throughline schema` prints the short
        form's whole schema.
      type: object
      anyOf:
        - title: The short form
          required: [steps]
          properties:
            name: {type: string}
            description: {type: string}
            inputs: {type: object}
            outputs: {type: object}
            triggers: {type: object}
            steps:
              type: object
              minProperties: 1
              propertyNames: {pattern: "^[A-Za-z_][A-Za-z0-9_]*$"}
              additionalProperties:
                type: object
                required: [type]
                properties: {type: {type: string, examples: [http, approval, noop]}}
        - {title: An OpenWOP definition, required: [nodes]}
        - {title: A chain pack, required: [chains]}
      examples:
        - inputs: {name: string}
          steps: {greet: {type: set, values: {text: "Hello, {{ inputs.name }}"}}}
    Definition:
      description: An OpenWOP workflow definition
      type: object
      required: [id, nodes]
      properties:
        id: {type: string}
        nodes: {type: array, items: {type: object, required: [id, typeId]}}
        edges: {type: array, items: {type: object, required: [sourceNodeId, targetNodeId]}}
    WorkflowHead:
      type: object
      required: [id, revision, updatedAt]
      properties: {id: $Name, revision: {type: integer}, updatedAt: $Time}
    Registration:
      type: object
      required: [id, revision]
      properties:
        id: $Name
        revision: {type: integer}
        warnings:
          type: array
          items:
            type: object
            required: [severity, line, column, path, message, hint]
            properties:
              missing:
                description: What the file names and the tenant lacks, if that is the warning
                type: object
                required: [kind, name]
                properties: {kind: {enum: [workflow, secret, source, key]}, name: {type: string}}
    Trigger:
      type: object
      required: [name, type, enabled]
      properties:
        name: {type: string}
        type: {enum: [schedule, webhook, event]}
        enabled: {type: boolean}
        next_at: {type: [string, "null"], format: date-time, description: Of a schedule}
        next_local_time: {type: [string, "null"], description: Of a schedule}
        url: {type: string, description: Of a webhook}
        caught_up: {type: boolean, description: Of an event trigger}
        backlog: {type: integer, description: The events of its types that it has yet to read}
        backlog_partial: {type: boolean, description: Whether that count stopped short}
        events_pruned: {type: boolean, description: Whether retention removed events that it had not read}
