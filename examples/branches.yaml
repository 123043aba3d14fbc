# Two branches, of which `when` skips one, and a step that joins them.
id: branches
inputs:
  kilos: {type: number, required: true}
steps:
  post:
    type: set
    when: inputs.kilos <= 30
    values: {carrier: post, price: "{{ 5 + inputs.kilos }}"}
  freight:
    type: set
    when: inputs.kilos > 30
    values: {carrier: freight, price: "{{ 50 + inputs.kilos // 2 }}"}
  quote:
    type: set
    after: [post, freight]
    # The default rule would need both branches to complete.
    trigger_rule: none_failed
    values:
      carrier: "{{ steps.post.carrier | default('freight') }}"
      price: "{{ steps.post.price | default(0) + steps.freight.price | default(0) }}"
