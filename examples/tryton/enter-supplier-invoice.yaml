schema_version: 1
id: enter-supplier-invoice
version: 1
description: Save a draft supplier invoice with its lines in Tryton's web client.
surface: browser
app: tryton
# Tryton's address holds JSON, with "=" written as %3D. "erp" is the database.
entry: '/#erp/model/account.invoice;domain=[["type","%3D","in"]]&context={{"type":"in"}}'
timeout_s: 600
key: [supplier, reference]
inputs:
  # These two go into the JSON of the reconcile's address.
  supplier: {type: string, pattern: '[^"\\]+'}
  reference: {type: string, pattern: '[^"\\]+'}
  date: {type: date, format: '%m/%d/%Y'}
  lines:
    type: list
    fields:
      description: {type: string}
      quantity: {type: integer, minimum: 1}
      unit_price: {type: decimal}
outputs:
  total: {type: decimal}
steps:
  - {id: list, action: wait, expect: [{visible: [{placeholder: Search}]}], timeout_s: 60}
  - id: new
    action: click
    target: [{role: button, name: New}]
    # On its way to the blank form, Tryton shows an existing invoice for a moment.
    expect: [{value: [{label: Journal}], equals: Expense}, {value: [{label: Party}], equals: ''}]
    timeout_s: 60
  - {id: supplier, action: type, target: [{label: Party}], value: '{supplier}', timeout_s: 30}
  - id: pick-supplier
    action: click
    within: &suggestions [{css: .dropdown.open .dropdown-menu}]
    target: [{role: link, name: '{supplier}'}]
    expect: [{value: [{label: Invoice Address}], equals: '{supplier}'}]
    timeout_s: 30
  - {id: reference, action: fill, target: [{label: Reference}], value: '{reference}'}
  - {id: date, action: fill, target: [{label: Invoice Date}], value: '{date}'}
  - id: lines
    action: each
    value: '{lines}'
    as: line
    steps:
      - id: new-line
        action: click
        within: [{xpath: '//div[label="Lines"]'}]
        target: [{role: button, name: New}]
        # Once the dialog has faded in, it moves the focus to its first field.
        expect: [{visible: [{css: '[name=product]:focus'}], within: &dialog [{role: dialog}]}]
        timeout_s: 30
      - {id: account, action: type, within: *dialog, target: [{label: Account}], value: Main Expense}
      - id: pick-account
        action: click
        within: *suggestions
        target: [{role: link, name: Main Expense}]
        timeout_s: 30
      - id: quantity
        action: fill
        within: *dialog
        target: [{label: Quantity}]
        value: '{line.quantity}'
      - id: unit-price
        action: fill
        within: *dialog
        target: [{label: Unit Price}]
        value: '{line.unit_price}'
      - {id: second-tab, action: click, within: *dialog, target: [{role: tab, name: Description}]}
      - id: description
        action: fill
        within: *dialog
        target: [{css: 'textarea[name=description]'}]
        value: '{line.description}'
      - id: close-line
        action: click
        within: *dialog
        target: [{role: button, name: OK}]
        expect: [{hidden: [{css: .modal-backdrop}]}, {text: '{line.description}'}]
        timeout_s: 30
  - {id: total, action: read, target: [{label: Total}], output: total}
  - id: save
    action: click
    target: [{role: button, name: Save}]
    commit: true
    expect: [{text: Record saved.}]
    timeout_s: 60
    reconcile:
      # Tryton saves a second draft with the same reference without a word.
      precheck: true
      # A list that is still loading looks like an empty one. A tab's counter is blank until the
      # server has answered, so that is what is asked.
      entry: "/#erp/model/account.invoice;tab_domain=[[\"Matches\",[[\"type\",\"%3D\",\"in\"],\
        [\"party.name\",\"%3D\",\"{supplier}\"],[\"reference\",\"%3D\",\"{reference}\"]],true]]"
      steps:
        - id: counted
          action: wait
          expect: [{value: &counter [{css: .tab-domain .badge}], matches: '\d+'}]
          timeout_s: 60
      done: [{value: *counter, matches: '[1-9]\d*'}]
      not_done: [{value: *counter, equals: '0'}]
success: [{value: [{label: Reference}], equals: '{reference}'}]
