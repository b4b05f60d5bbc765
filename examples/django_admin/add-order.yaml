schema_version: 1
id: add-order
version: 1
description: Add an order in Django's admin, with its customer from the pop-up and inline lines.
surface: browser
app: django-admin
entry: /admin/shop/order/add/
key: [reference]
inputs:
  reference: {type: string, max_length: 30}
  customer: {type: string}
  due: {type: date}
  shipping: {type: enum, values: [Post, Courier, Pickup]}
  lines:
    type: list
    fields:
      product: {type: string, max_length: 80}
      quantity: {type: integer, minimum: 1}
      price: {type: decimal, places: 2}
outputs:
  order_id: {type: integer}
fingerprint: [{text: Add order}]
steps:
  - {id: reference, action: fill, target: [{label: Reference}], value: '{reference}'}
  - id: open-lookup
    action: click
    target: [{css: '#lookup_id_customer'}]
    expect: [{text: Select customer}]
  - id: pick-customer
    action: click
    target: [{role: link, name: '{customer}'}]
    within: [{css: '#result_list'}]
    expect: [{value: [{css: '#id_customer'}], matches: '\d+'}]
  - {id: due, action: fill, target: [{label: Due}], value: '{due}'}
  - {id: shipping, action: select, target: [{label: Shipping}], value: '{shipping}'}
  - id: lines
    action: each
    value: '{lines}'
    as: line
    steps:
      - id: add-row
        action: click
        target: [{text: Add another Line}]
        expect:
          - value: [{css: 'tr:nth-last-child(1 of .dynamic-lines) .field-product input'}]
            equals: ''
      - id: product
        action: fill
        within: &new-row [{css: 'tr:nth-last-child(1 of .dynamic-lines)'}]
        target: [{css: .field-product input}]
        value: '{line.product}'
      - id: quantity
        action: fill
        within: *new-row
        target: [{css: .field-quantity input}]
        value: '{line.quantity}'
      - id: price
        action: fill
        within: *new-row
        target: [{css: .field-price input}]
        value: '{line.price}'
  - id: save
    action: click
    target: [{role: button, name: Save}]
    commit: true
    expect: [{text: was added successfully}]
    reconcile:
      # An older order with this reference must not pass for this run's.
      precheck: true
      entry: '/admin/shop/order/?reference__exact={reference}'
      steps:
        - id: find-id
          action: read
          target: [{css: td.field-id}]
          output: order_id
      done: [{visible: [{role: link, name: '{reference}'}], within: [{css: '#result_list'}]}]
      not_done: [{text: 0 orders}, {hidden: [{css: '#result_list'}]}]
  - {id: order-id, action: read, row: '{reference}', target: [{css: td.field-id}], output: order_id}
success: [{text: was added successfully}]
