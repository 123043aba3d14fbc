# Refunds an order when the help desk asks. Finance decides on any above 100, and a failure at any
# point undoes what was done before it.
id: refund_request
inputs:
  order_id: {type: string, required: true}
triggers:
  help_desk:
    type: webhook
    verify: {scheme: standard, secret: HELP_DESK_HOOK}
    when: trigger.body.type == 'refund.requested'
    inputs: {order_id: "{{ trigger.body.order_id }}"}
concurrency: {key: inputs.order_id, limit: 1}
steps:
  order:
    type: http
    url: "{{ vars.SHOP_URL }}/orders/{{ inputs.order_id }}"
    headers: &shop_key {authorization: "Bearer {{ secrets.SHOP_KEY }}"}
  # The shop refuses to hold an order that has been refunded.
  hold:
    type: http
    after: order
    method: PUT
    url: "{{ vars.SHOP_URL }}/orders/{{ inputs.order_id }}/hold"
    headers: *shop_key
    compensate:
      type: http
      method: DELETE
      url: "{{ vars.SHOP_URL }}/orders/{{ inputs.order_id }}/hold"
      headers: *shop_key
      retry: 10
  finance:
    type: approval
    after: hold
    required_if: steps.order.body.total > 100
    title: "Refund {{ steps.order.body.total }} for order {{ inputs.order_id }}?"
    timeout: 2d
    notify:
      type: http
      url: "{{ secrets.CHAT_URL }}"
      json: {text: "Order {{ inputs.order_id }} needs a decision: {{ link }}"}
  pay:
    type: http
    after: finance
    url: "{{ vars.BANK_URL }}/payouts"
    headers: &bank_key {authorization: "Bearer {{ secrets.BANK_KEY }}"}
    json:
      order: "{{ inputs.order_id }}"
      amount: "{{ steps.order.body.total }}"
      callback: "{{ callback_url('settled') }}"
    retry: 10
    compensate:
      type: http
      method: POST
      url: "{{ vars.BANK_URL }}/payouts/{{ steps.pay.body.id }}/reversal"
      headers: *bank_key
      retry: 10
  settled:
    type: wait_for_event
    after: pay
    correlation: {payout: "{{ steps.pay.body.id }}"}
    schema: {required: [status]}
    timeout: 3d
  bounced:
    type: fail
    after: settled
    when: steps.settled.payload.status != 'paid'
    message: "the bank reports the payout as {{ steps.settled.payload.status }}"
  book:
    type: http
    after: settled
    when: steps.settled.payload.status == 'paid'
    url: "{{ vars.SHOP_URL }}/orders/{{ inputs.order_id }}/refund"
    headers: *shop_key
    json: {payout: "{{ steps.pay.body.id }}"}
    retry: 10
on_failure:
  type: http
  url: "{{ secrets.CHAT_URL }}"
  json: {text: "The refund of order {{ inputs.order_id }} failed: {{ run.error.message }}"}
outputs:
  payout: "{{ steps.pay.body.id }}"
