schema_version: 1
id: list-events
version: 1
description: List the published pages below Events, from all pages of Wagtail's explorer.
app: wagtail
entry: /admin/pages/3/?ordering=title
outputs:
  events:
    type: list
    fields:
      # The header reads "Title 1-50 of 70 pages".
      title: {}
steps:
  - id: first-page
    timeout_s: 30
    action: read
    target: [{css: table.listing}]
    where: [{value: [{label: Status}], matches: '(?i).*\blive\b.*'}]
    output: events
  - id: other-pages
    action: repeat
    until: [{hidden: [{css: '.pagination .next a[href]'}]}]
    steps:
      - {id: next, action: click, target: [{css: '.pagination .next a[href]'}]}
      - id: page
        action: read
        target: [{css: table.listing}]
        where: [{value: [{label: Status}], matches: '(?i).*\blive\b.*'}]
        output: events
