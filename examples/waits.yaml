# Asks a person a question, and then waits for an event from another system.
id: waits
inputs:
  booking: {type: string, default: B-1}
steps:
  seats:
    type: input
    question: How many seats?
    schema: {type: integer, minimum: 1}
  payment:
    type: wait_for_event
    after: seats
    event: payment.received
    correlation: {booking: "{{ inputs.booking }}"}
    timeout: 1d
outputs:
  seats: "{{ steps.seats.value }}"
  paid: "{{ steps.payment.payload.amount | default(0) }}"
