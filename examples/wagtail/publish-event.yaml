schema_version: 1
id: publish-event
version: 1
description: Publish an event's page in Wagtail.
app: wagtail
entry: /admin/pages/add/events/eventpage/3/
key: [slug]
inputs:
  slug: {type: string, pattern: '[a-z0-9]+(-[a-z0-9]+)*'}
  title: {type: string}
  date: {type: date}
  body: {type: string, required: false}
steps:
  # Wagtail saves a draft by itself. With the slug set first, a run that is tried again is refused
  # for that slug, and makes no second page.
  - {id: promote, action: click, target: [{role: tab, name: Promote}]}
  - {id: slug, action: fill, target: [{css: '#id_slug'}], value: '{slug}'}
  - {id: content, action: click, target: [{role: tab, name: Content}]}
  - {id: title, action: fill, target: [{css: '#id_title'}], value: '{title}'}
  - {id: date, action: fill, target: [{css: '#id_date'}], value: '{date}'}
  - id: body
    if: [{given: body}]
    action: fill
    target: [{css: '[data-contentpath=body] [contenteditable=true]'}]
    value: '{body}'
  - {id: more, action: click, within: [{css: footer}], target: [{role: button, name: More actions}]}
  - id: publish
    action: click
    target: [{role: button, name: Publish}]
    commit: true
    timeout_s: 30
    expect: [{text: published, within: [{css: '.messages .success'}]}]
    reconcile:
      precheck: true
      # The public page, which a draft does not have.
      entry: '/events/{slug}/'
      done: [{visible: [{role: heading, name: '{title}'}]}]
      not_done: [{text: The requested resource was not found}]
