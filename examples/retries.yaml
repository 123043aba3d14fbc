# A call that is retried, and a step that takes over if it fails for good.
id: retries
inputs:
  shop: {type: string, required: true}
  item: {type: string, default: kettle}
steps:
  stock:
    type: http
    url: "{{ inputs.shop }}/stock/{{ inputs.item }}"
    retry: {attempts: 4, delay: 100ms}
    timeout: 5s
  fallback:
    type: set
    after: stock
    trigger_rule: any_failed
    values:
      note: "The stock is unknown: {{ steps.stock.error.message }}"
outputs:
  in_stock: "{{ steps.stock.body.count | default(none) }}"
  note: "{{ steps.fallback.note }}"
