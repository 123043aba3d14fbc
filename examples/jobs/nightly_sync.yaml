# Copies every record of a CRM to a mirror each night, and publishes how that went.
id: nightly_sync
inputs:
  day: {type: string, required: true}
triggers:
  nightly:
    type: schedule
    cron: 30 2 * * *
    timezone: Europe/Berlin
    inputs: {day: "{{ trigger.local_time[:10] }}"}
concurrency: 1
timeout: 6h
steps:
  pages:
    type: http
    url: "{{ vars.CRM_URL }}/records"
    query: {limit: 250, cursor: "{{ previous.body.next | default(null) }}"}
    repeat: {while: previous.body.next, max: 400}
  push:
    type: http
    after: pages
    for_each: steps.pages.results | map(attribute='body.records') | flatten
    concurrency: 20
    continue_on_error: true
    method: PUT
    url: "{{ vars.MIRROR_URL }}/records/{{ item.id }}"
    json: "{{ item }}"
    collect: result.status
  summary:
    type: script
    after: push
    with:
      day: "{{ inputs.day }}"
      records: "{{ steps.push.results | length }}"
      errors: "{{ steps.push.errors }}"
    code: |
      const failures = {};
      for (const {item, error} of errors) (failures[error.message] ??= []).push(item.id);
      return {report: {day, records, synced: records - errors.length, failures}};
  announce:
    type: publish
    after: summary
    event: {source: crm, type: com.example.sync.finished, data: "{{ steps.summary.report }}"}
outputs:
  report: "{{ steps.summary.report }}"
