# Creates a customer, and reminds them until the accounts service says that they have confirmed their
# address. That service knows only the customer's id. If it deletes the account, the run is cancelled.
id: onboarding
inputs:
  email: {type: string, required: true}
cancel_on:
  - source: accounts
    event: com.example.account.deleted
    correlation: &this_customer {customer: "{{ steps.create.body.id }}"}
steps:
  create:
    type: http
    url: "{{ vars.CRM_URL }}/customers"
    json: {email: "{{ inputs.email }}"}
  confirmed:
    type: wait_for_event
    after: create
    source: accounts
    event: com.example.account.confirmed
    correlation: *this_customer
  grace: {type: sleep, after: create, for: 1d}
  remind:
    type: http
    after: grace
    url: "{{ vars.MAIL_URL }}/messages"
    json: {to: "{{ inputs.email }}", template: reminder, number: "{{ index + 1 }}"}
    repeat: {max: 3, delay: 2d}
  give_up: {type: sleep, after: remind, for: 7d}
  # A confirmation stops the reminders, and giving up stops the wait.
  welcome:
    type: http
    after: [confirmed, give_up]
    trigger_rule: any_success
    cancel_others: true
    when: steps.confirmed.outcome == 'completed'
    url: "{{ vars.MAIL_URL }}/messages"
    json: {to: "{{ inputs.email }}", template: welcome}
outputs:
  customer: "{{ steps.create.body.id }}"
  confirmed: "{{ steps.confirmed.outcome == 'completed' }}"
