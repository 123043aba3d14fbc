# On the first of each month, invoices every customer for last month's usage, and archives the PDFs.
id: monthly_invoices
inputs:
  issued: {type: string, required: true, description: "The invoices' date, such as 2030-02-01"}
triggers:
  monthly:
    type: schedule
    cron: 0 6 1 * *
    timezone: Europe/Berlin
    inputs: {issued: "{{ trigger.local_time | to_date }}"}
steps:
  dates:
    type: set
    values:
      month: "{{ inputs.issued | date_subtract(months=1) | strftime('%Y-%m') }}"
      due: "{{ inputs.issued | date_add(days=30) }}"
  customers:
    # Every call to the billing service shares its token and its rate limit.
    <<: &billing
      type: http
      auth:
        oauth2:
          token_url: "{{ vars.BILLING_URL }}/oauth/token"
          client_id: app
          client_secret: "{{ secrets.BILLING_SECRET }}"
          scopes: [customers.read, invoices.write]
      rate_limit: {key: billing, rate: 5/1s}
    url: "{{ previous.links.next | default(vars.BILLING_URL ~ '/customers') }}"
    repeat: {while: previous.links.next is defined, max: 100}
    collect: result.body
  usage:
    <<: *billing
    after: dates
    url: "{{ vars.BILLING_URL }}/usage/{{ steps.dates.month }}.csv"
    response: text
  lines:
    type: set
    after: usage
    values: {rows: "{{ steps.usage.body | from_csv(';') }}"}
  totals:
    type: set
    after: [customers, lines]
    for_each: steps.customers.results | flatten
    values:
      customer: "{{ item.id }}"
      name: "{{ item.name }}"
      total: >-
        {{ steps.lines.rows | selectattr('customer', 'eq', item.id)
           | map(attribute='amount') | map('parse_number', ',') | sum }}
  invoices:
    <<: *billing
    after: totals
    for_each: steps.totals.results | selectattr('total', 'gt', 0)
    concurrency: 5
    url: "{{ vars.BILLING_URL }}/invoices"
    form:
      customer: "{{ item.customer }}"
      amount: "{{ item.total | format_number(2) }}"
      due: "{{ steps.dates.due }}"
      metadata: {month: "{{ steps.dates.month }}"}
    # A second run for the same month bills nobody again.
    headers: {Idempotency-Key: "invoice-{{ item.customer }}-{{ steps.dates.month }}"}
    collect: result.body
  pdfs:
    <<: *billing
    after: invoices
    for_each: steps.invoices.results
    concurrency: 5
    url: "{{ vars.BILLING_URL }}/invoices/{{ item.id }}/pdf"
    response: file
    collect: {invoice: "{{ item.id }}", pdf: "{{ result.body }}"}
  archive:
    type: http
    after: pdfs
    for_each: steps.pdfs.results
    concurrency: 5
    url: "{{ vars.ARCHIVE_URL }}/documents"
    multipart: {invoice: "{{ item.invoice }}", document: "{{ item.pdf }}"}
    collect: result.status
outputs:
  month: "{{ steps.dates.month }}"
  invoices: "{{ steps.archive.results | length }}"
  total: "{{ steps.totals.results | sum('total') }}"
  report: "{{ steps.totals.results | to_csv }}"
