# A model drafts a reply. A person accepts it, edits it, or sends it back up to five times.
# The secrets OPENAI_API_KEY and OPENAI_BASE_URL say whom to ask.
id: draft_and_review
inputs:
  customer: {type: string, required: true}
  question: {type: string, required: true}
steps:
  draft:
    type: ai
    model: gpt-4o-mini
    system: You answer a shop's customers, in at most three sentences.
    prompt: |
      Draft a reply to: {{ inputs.question }}
      Your last draft: {{ history[-1].outputs.content | default('none') }}
      Feedback so far: {{ history | map(attribute='refineFeedback.text', default='') | join('; ') }}
    max_tokens: 400
  review:
    type: approval
    after: draft
    title: "Send this to {{ inputs.customer }}?"
    value: "{{ steps.draft.content }}"
    actions: [accept, edit-accept, refine, reject]
    refine: {to: draft, max_rounds: 5}
  send:
    type: http
    after: review
    url: "{{ vars.MAIL_URL }}/messages"
    json: {to: "{{ inputs.customer }}", text: "{{ steps.review.value }}"}
    # Few mail services know an Idempotency-Key.
    at_most_once: true
outputs:
  sent: "{{ steps.review.value }}"
