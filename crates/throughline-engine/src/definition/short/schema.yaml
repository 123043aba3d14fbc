# The short form as a JSON Schema, for editors. It must accept every file that loads.
$schema: "http://json-schema.org/draft-07/schema#"
title: Throughline workflow
type: object
required: [steps]
additionalProperties: false
properties:
  id: {type: string, pattern: "^[A-Za-z0-9._~:-]+$", maxLength: 128, description: By default the id that it is registered under}
  name: {type: string, maxLength: 256}
  description: {type: [string, "null"]}
  tags: {type: [array, string, "null"], items: {type: string}}
  inputs: {type: [object, "null"], additionalProperties: {$ref: "#/definitions/input"}}
  steps:
    type: object
    minProperties: 1
    propertyNames: {pattern: "^[A-Za-z_][A-Za-z0-9_]*$"}
    additionalProperties: &step {$ref: "#/definitions/step"}
  outputs: {type: [object, "null"], description: What a completed run gives}
  timeout: &duration {type: string, pattern: "^\\s*[0-9].*[^0-9\\s]\\s*$", description: "A duration, such as 500ms, 30s or 7d"}
  on_failure: {anyOf: [*step, {type: "null"}], description: A step that runs once if the run fails}
  channels: {type: [object, "null"], additionalProperties: {$ref: "#/definitions/channel"}}
  triggers: {type: [object, "null"], additionalProperties: {$ref: "#/definitions/trigger"}}
  concurrency:
    description: How many runs may go on at once; the others queue
    type: [integer, object, "null"]
    minimum: 1
    required: [limit]
    additionalProperties: false
    properties:
      key: {type: string, description: An expression over the inputs; runs with the same value share the limit}
      limit: {type: integer, minimum: 1}
      total: {type: integer, minimum: 1, description: The limit over all keys}
  cancel_on:
    description: The published events that cancel a run
    anyOf:
      - &cancel_rule
        type: object
        required: [source, event]
        additionalProperties: false
        properties:
          source: {type: string, description: The entity that publishes the event}
          event: {type: string, description: "The event's type"}
          correlation: {type: object, description: "Members that the event's data must hold"}
      - {type: [array, "null"], items: *cancel_rule}

definitions:
  input:
    anyOf:
      - &input_type {enum: [string, number, boolean, object, array, file]}
      - type: object
        required: [type]
        additionalProperties: false
        properties:
          type: *input_type
          required: {type: boolean}
          default: {}
          description: {type: [string, "null"]}

  channel:
    anyOf:
      - &reducer {enum: [replace, append, feedback, merge, counter, votes, message]}
      - type: object
        required: [reducer]
        additionalProperties: false
        properties:
          reducer: *reducer
          default: {}
          schema: &schema {type: [object, boolean], description: A JSON Schema}
          max_size: {type: integer, minimum: 1}
          ttl: *duration

  trigger:
    type: object
    required: [type]
    properties:
      type: {enum: [manual, schedule, webhook, event]}
    allOf:
      - if: {required: [type], properties: {type: {const: manual}}}
        then:
          additionalProperties: false
          properties: &any_trigger
            type: {}
            enabled: {type: boolean}
            description: {type: string}
      - if: {required: [type], properties: {type: {const: schedule}}}
        then:
          required: [cron]
          additionalProperties: false
          properties:
            <<: *any_trigger
            when: &condition {type: [string, boolean], description: "A condition, such as inputs.total > 100"}
            inputs: &trigger_inputs {type: [object, string, "null"], description: "The run's inputs, computed from `trigger`"}
            cron: {type: string, description: "Minute, hour, day, month and weekday, as in 30 2 * * *"}
            timezone: {type: string, description: "Such as Europe/Berlin; by default UTC"}
            missed: {enum: [skip, once], description: What to do about times that passed while the host was down}
            overlap: {enum: [allow, skip, latest], description: What to do about a time that comes while the last run is going}
      - if: {required: [type], properties: {type: {const: webhook}}}
        then:
          required: [verify]
          additionalProperties: false
          properties:
            <<: *any_trigger
            when: *condition
            inputs: *trigger_inputs
            methods: &names {type: [string, array], items: {type: string}}
            dedupe: {type: [string, boolean], description: An expression that names a delivery}
            charset: {type: string, description: Replaces the one that a request declares}
            respond:
              type: object
              description: The reply to a delivery that is not refused
              additionalProperties: false
              properties:
                status: {type: [integer, string]}
                headers: {type: object}
                body: {description: "Text, or a value to send as JSON"}
            verify:
              anyOf:
                - const: none
                - type: object
                  required: [scheme, secret]
                  additionalProperties: false
                  properties:
                    scheme: {enum: [standard, stripe, github, slack, shopify, twilio, hmac]}
                    secret: {<<: *names, description: The name of a stored secret}
                    header: {type: string}
      - if: {required: [type], properties: {type: {const: event}}}
        then:
          required: [types]
          additionalProperties: false
          properties:
            <<: *any_trigger
            when: *condition
            inputs: *trigger_inputs
            source: {type: string, description: An entity's name or a workflow's id}
            types: {<<: *names, description: "Event types, patterns such as com.shop.*, or '*' for all"}

  step:
    type: object
    required: [type]
    properties:
      type:
        anyOf:
          - enum: []  # schema.rs lists the step types here.
          - {type: string, pattern: "^(core|private)\\.", description: An OpenWOP typeId}
    # The keys that every step has. schema.rs turns them into a case for each step type.
    allOf:
      type: {}
      name: {type: string}
      after: {<<: *names, description: The steps to wait for}
      trigger_rule: {enum: [all_success, any_success, all_complete, none_failed, any_failed], description: Which outcomes of those steps start this one}
      cancel_others: {type: boolean, description: "With `any_success`, cancels the steps of `after` that are still under way"}
      when: *condition
      timeout: *duration
      retry:
        type: [integer, object]
        minimum: 1
        additionalProperties: false
        properties:
          attempts: {type: integer, minimum: 1, description: The first included}
          delay: *duration
          factor: {type: number, minimum: 1}
          max_delay: *duration
      for_each: {type: [string, array], description: "A list; each pass sees `item` and `index`"}
      concurrency: &count {type: [integer, string], minimum: 1}
      continue_on_error: {type: boolean, description: "Goes on past a failed pass, and lists it in `errors`"}
      repeat:
        type: object
        additionalProperties: false
        properties:
          while: {<<: *condition, description: "Tested after each pass; sees `previous`"}
          max: *count
          delay: *duration
      collect: {type: [string, object, array], description: "What `results` keeps of each pass; sees `result`"}
      sensitive: {type: [boolean, array], items: {type: string}, description: Keeps outputs out of events}
      compensate: *step
