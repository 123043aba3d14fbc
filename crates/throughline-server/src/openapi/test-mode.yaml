tags: [{name: Test mode, description: Served only with `--test-mode`}]
each: {tags: [Test mode], responses: {default: $Refused}}

paths:
  /conformance/seams/sample/test/idempotency/hold:
    post:
      operationId: armIdempotencyHold
      summary: Slow down the next `POST /runs` that has this idempotency key
      security: [apiKey: [runs:create]]
      parameters: [$idempotencyKey]
      requestBody: {required: true, json: $Hold}
      responses:
        "201": {description: The hold is armed, json: $Hold}

components:
  schemas:
    Hold:
      type: object
      required: [key, holdMs]
      additionalProperties: false
      properties:
        key: {type: string, pattern: "^[A-Za-z0-9._~-]{22,128}$"}
        holdMs: {type: integer, minimum: 1, maximum: 10000}
