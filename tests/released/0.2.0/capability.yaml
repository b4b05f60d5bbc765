schema_version: 1
id: post-invoice
version: 1
description: Enter a vendor's invoice with its lines, post it and return the voucher number.
surface: browser
app: ledger
entry: /invoices/new
key: [vendor, number]
inputs:
  vendor: {type: string}
  number: {type: string, max_length: 40}
  date: {type: date, format: '%m/%d/%Y'}
  lines:
    type: list
    fields:
      description: {type: string, max_length: 80}
      qty: {type: integer, minimum: 1}
      price: {type: decimal, minimum: 0, places: 2}
  attachment: {type: file, required: false}
outputs:
  total: {type: decimal}
  voucher: {type: string}
fingerprint: [{text: PayLedger Release 7.1}]
steps:
  - {id: enter-vendor, action: fill, target: [{label: Vendor}], value: '{vendor}'}
  - {id: enter-number, action: fill, target: [{label: Invoice Number}], value: '{number}'}
  - {id: enter-date, action: fill, target: [{label: Invoice Date}], value: '{date}'}
  - id: continue
    action: click
    target: [{role: button, name: Continue}]
    expect: [{text: Invoice Lines}]
  - id: lines
    action: each
    value: '{lines}'
    as: line
    steps:
      - {id: describe, action: fill, target: [{label: Description}], value: '{line.description}'}
      - {id: enter-qty, action: fill, target: [{label: Quantity}], value: '{line.qty}'}
      - {id: enter-price, action: fill, target: [{label: Unit Price}], value: '{line.price}'}
      - id: add-line
        action: click
        target: [{role: button, name: Add Line}]
        expect: [{text: 'Line added: {line.description}'}]
  - id: review
    action: click
    target: [{role: button, name: Review}]
    expect: [{text: Review Invoice}, {value: [{label: Invoice Number}], equals: '{number}'}]
  - {id: total, action: read, target: [{label: Invoice Total}], output: total}
  - id: attach
    if: [{given: attachment}]
    action: upload
    target: [{label: Attachment}]
    value: '{attachment}'
  - id: post
    action: click
    target: [{role: button, name: Post}]
    commit: true
    expect: [{text: Invoice posted}]
    # The ledger refuses a known number on its first page, so a hit here is this run's invoice.
    reconcile:
      entry: '/invoices?vendor={vendor}&number={number}'
      steps:
        - id: find-voucher
          action: read
          target: [{css: td > tt}]
          output: voucher
      done: [{text: 1 invoice found}]
      not_done: [{text: No invoices found}]
  - {id: voucher, action: read, target: [{label: Voucher}], output: voucher}
outcomes:
  duplicate_number: {when: [{text: Duplicate invoice number}], written: false}
  vendor_on_hold: {when: [{text: Vendor is on hold}], written: false}
  unknown_vendor: {when: [{text: Unknown vendor}], written: false}
success: [{text: Invoice posted}]
