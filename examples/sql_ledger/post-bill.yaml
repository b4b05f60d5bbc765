schema_version: 1
id: post-bill
version: 1
description: Post a vendor's bill with its lines in SQL-Ledger.
app: sql-ledger
entry: /ap.pl?login=admin@books&path=bin/mozilla&action=add&type=transaction&js=1
key: [vendor, number]
inputs:
  vendor: {type: string}
  number: {type: string}
  date: {type: date}
  lines:
    type: list
    fields:
      account: {type: string}
      # SQL-Ledger would round 10.005 without a word.
      amount: {type: decimal, places: 2}
      memo: {type: string}
fingerprint: [{text: Add AP Transaction}]
steps:
  - {id: vendor, action: select, target: [{label: Vendor}], value: '{vendor}'}
  - {id: number, action: fill, target: [{label: Invoice Number}], value: '{number}'}
  - {id: date, action: fill, target: [{label: Invoice Date}], value: '{date}'}
  - id: lines
    action: each
    value: '{lines}'
    as: line
    steps:
      # The form always ends with one empty line, and Update adds the next.
      - id: amount
        action: fill
        within: [{css: 'tr:has(> td > [name^=amount_]):not(:has(~ tr [name^=amount_]))'}]
        target: [{css: '[name^=amount_]'}]
        value: '{line.amount}'
      - id: account
        action: select
        within: [{css: 'tr:has(> td > [name^=amount_]):not(:has(~ tr [name^=amount_]))'}]
        target: [{css: '[name^=AP_amount_]'}]
        value: '{line.account}'
      - id: memo
        action: fill
        within: [{css: 'tr:has(> td > [name^=amount_]):not(:has(~ tr [name^=amount_]))'}]
        target: [{css: '[name^=description_]'}]
        value: '{line.memo}'
      - {id: update, action: click, target: [{role: button, name: Update}]}
  - id: post
    action: click
    target: [{role: button, name: Post}]
    commit: true
    # The app answers with an empty form for the next bill.
    expect: [{value: [{label: Invoice Number}], equals: ''}]
    reconcile:
      precheck: true
      confirm: true
      entry: '/ap.pl?login=admin@books&path=bin/mozilla&action=transactions&vc=vendor&open=Y&closed=Y&summary=1&l_invnumber=Y&l_name=Y&sort=invnumber&invnumber={number}'
      # The filter matches parts of numbers, so the whole number is looked for in what it lists.
      done: [{visible: [{role: link, name: '{vendor}'}], row: '{number}'}]
      not_done:
        - {visible: [{role: button, name: Select all}]}
        - {hidden: [{role: link, name: '{vendor}'}], row: '{number}'}
