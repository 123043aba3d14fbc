tags:
  - name: EEP events
    description: |
      A key gets only the events that it may see, and a run's events need `runs:read` too. A cursor
      that is pruned, hidden or unknown is `410`, which names the oldest retained event.
each: {tags: [EEP events], responses: {default: $RefusedByEep}}

paths:
  /eep/events:
    get:
      operationId: eepListEvents
      summary: The history, oldest first
      security: [apiKey: [read:events]]
      parameters:
        - $source
        - {name: since, in: query, description: Takes `next_cursor`, schema: $Bound}
        - {name: until, in: query, schema: $Bound}
        - $limit
        - $proofs
      responses:
        "200":
          description: A page of up to 1,000; 100 by default
          json:
            type: object
            required: [events]
            properties: {events: {type: array, items: $CloudEvent}, next_cursor: $NextCursor}

  /eep/stream:
    get:
      operationId: eepStreamEvents
      summary: Follow events, from a cursor or from now
      security: &also-in-query [apiKey: [read:events], apiKeyInQuery: [read:events]]
      parameters:
        - $source
        - name: events
          in: query
          description: Up to 50 patterns, with commas between them
          schema: {type: string}
        - {name: Last-Event-ID, in: header, schema: {type: string}}
        - {name: last_event_id, in: query, description: In place of the header, schema: {type: string}}
        - $proofs
      responses:
        "200":
          description: Server-sent events, each with a CloudEvent as its data
          content: {text/event-stream: {}}

  /eep/pulse:
    get:
      operationId: eepOpenSocket
      summary: Open a WebSocket for entities' events and chat
      security: *also-in-query
      parameters: [$proofs]
      responses:
        "101": {description: The socket is open. A request with no upgrade gets `426`}

components:
  parameters:
    source:
      name: source
      in: query
      description: By default all of the tenant that the key may read
      schema: $Source
  schemas:
    Bound: {type: string, description: An event's id}
    CloudEvent:
      type: object
      required: [specversion, id, source, type, time, datacontenttype, eep_version]
      properties:
        specversion: {const: "1.0"}
        id: {type: string}
        source: {type: string, description: The entity's DID}
        type: {type: string}
        subject: {type: string}
        time: $Time
        datacontenttype: {const: application/json}
        eep_version: {const: "0.1"}
        data: {type: object}
