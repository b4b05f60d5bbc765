schema_version: 1
id: file-issue
version: 1
description: File an issue in Roundup's classic tracker and return its number.
surface: browser
app: roundup
entry: /issue?@template=item
key: [title]
inputs:
  title: {type: string}
  priority: {type: enum, values: [critical, urgent, bug, feature, wish]}
  note: {type: string, required: false}
outputs:
  issue_id: {type: integer}
fingerprint: [{title: New Issue - Roundup issue tracker}]
steps:
  - id: title
    action: fill
    target: [{label: Title}, {css: 'input[name=title]'}]
    value: '{title}'
  - id: priority
    action: select
    target: [{label: Priority}, {css: 'select[name=priority]'}]
    value: '{priority}'
  - id: note
    if: [{given: note}]
    action: fill
    target: [{label: Change Note}, {css: 'textarea[name="@note"]'}]
    value: '{note}'
  - id: submit
    action: click
    target: [{role: button, name: Submit New Entry}]
    commit: true
    expect: [{visible: [{role: button, name: Submit Changes}]}]
    reconcile:
      # Roundup allows two issues with one title. Looking first makes a later hit this run's own.
      precheck: true
      entry: '/issue?@columns=id,title&@pagesize=1000&@filter=title&title={title}'
      steps:
        - id: find-id
          action: read
          row: '{title}'
          target: [{css: 'td:first-child'}]
          output: issue_id
      # The filter matches parts of titles, so the whole title is looked for in what it lists.
      done: [{visible: [{role: link, name: '{title}'}], within: [{css: table.list}]}]
      not_done:
        - {visible: [{css: table.list}]}
        - {hidden: [{role: link, name: '{title}'}], within: [{css: table.list}]}
  - id: issue-id
    action: read
    target: [{css: .ok-message}]
    pattern: 'issue (\d+) created'
    output: issue_id
success: [{url: '/issue{issue_id}*'}]
