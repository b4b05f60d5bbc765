schema_version: 1
id: post-supplier-invoice
version: 1
description: Enter a supplier invoice with its lines in Tryton's desktop client, and post it.
surface: desktop
app: tryton-desktop
timeout_s: 900
key: [supplier, reference]
inputs:
  # These two go between quotes in Tryton's search.
  supplier: {type: string, pattern: '[^"\\\n]+'}
  reference: {type: string, pattern: '[^"\\\n]+'}
  date: {type: date, format: '%m/%d/%y'}
  lines:
    type: list
    fields:
      description: {type: string}
      quantity: {type: integer, minimum: 1}
      unit_price: {type: decimal}
outputs:
  party: {type: string, equals: '{supplier}'}
  total: {type: decimal}
  number: {type: string, description: The number that Tryton gave the invoice.}
steps:
  - {id: menu, action: press, value: Mod+k}
  - {id: find-list, action: type, value: Supplier Invoices}
  - id: open-list
    action: click
    target: &menu-entry [{text: Financial / Invoices / Supplier Invoices}]
    expect: [{text: Validated}]
    timeout_s: 60
  - {id: new, action: press, value: Mod+n, expect: [{text: Invoice Address}], timeout_s: 60}
  # Tab would take "Acme Freight" for "Acme". F2 always lists the names that begin so.
  - {id: supplier, action: type, target: [{label: Party}], value: '{supplier}%', timeout_s: 30}
  - {id: list-suppliers, action: press, value: F2, expect: [{title: Search Party}], timeout_s: 30}
  - id: pick-supplier
    action: double_click
    target: [{text: '{supplier}'}]
    expect: [{text: Invoice Address}]
    timeout_s: 30
  - {id: party, action: read, target: [{label: Party}], output: party}
  - {id: reference, action: fill, target: [{label: Reference}], value: '{reference}'}
  - {id: date, action: fill, target: [{label: Invoice Date}], value: '{date}'}
  - id: lines
    action: each
    value: '{lines}'
    as: line
    steps:
      # The button has no name, and the tax lines have one just like it.
      - id: new-line
        action: click
        row: Lines
        target: [{image: add.png}, {describe: the blue plus button in the header of the Lines table}]
        expect: [{text: Taxes Date}]
        timeout_s: 30
      - {id: account, action: fill, target: [{label: Account}], value: Main Expense, timeout_s: 30}
      - {id: quantity, action: fill, target: [{label: Quantity}], value: '{line.quantity}'}
      - {id: unit-price, action: fill, target: [{label: Unit Price}], value: '{line.unit_price}'}
      - {id: second-tab, action: click, target: [{role: tab, name: Description}]}
      - {id: description, action: fill, target: [{label: Description}], value: '{line.description}'}
      - id: close-line
        action: click
        target: [{role: button, name: OK}]
        expect: [{text: Invoice Address}]
        timeout_s: 30
  - {id: total, action: read, target: [{label: Total}], output: total}
  - id: ask-to-post
    action: click
    target: [{role: button, name: Post}]
    expect: [{text: Are you sure you want to post}]
    timeout_s: 30
  # Nothing is saved until this answer.
  - id: post
    action: click
    target: [{role: button, name: 'Yes'}]
    commit: true
    expect: &posted [{value: [{label: State}], equals: Posted}]
    timeout_s: 60
    reconcile:
      # Tryton posts a second invoice with the same reference without a word.
      precheck: true
      steps:
        - {id: look-menu, action: press, value: Mod+k}
        - {id: look-find-list, action: type, value: Supplier Invoices}
        - id: look-open-list
          action: click
          target: *menu-entry
          expect: [{text: Validated}]
          timeout_s: 60
        - id: look-filter
          action: fill
          target: [{role: textbox, name: Search}]
          value: 'Reference: ="{reference}" Party: ="{supplier}"'
        # The filter's suggestions may open late, over the tabs.
        - {id: look-close-suggestions, action: press, value: Escape}
        # The tab applies the filter, and only this one has a column for the state.
        - id: look-at-all
          action: click
          target: [{role: tab, name: All}]
          expect: [{text: State}]
          timeout_s: 30
        - id: look-open
          if: [{visible: [{text: _ / 1}, {text: 1 / 1}]}]
          action: press
          value: Mod+l
          expect: [{text: Invoice Address}]
          timeout_s: 30
        - {id: look-number, action: read, target: [{label: Number}], output: number}
      done: *posted
      not_done: [{text: State}, {visible: [{text: _ / 0}]}]
  - {id: number, action: read, target: [{label: Number}], output: number}
outcomes:
  unknown_supplier:
    description: No party has exactly that name.
    when: [{title: Search Party}, {hidden: [{text: '{supplier}'}]}]
success: *posted
