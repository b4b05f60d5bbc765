schema_version: 1
id: insert-part
version: 1
description: Insert a row into the table of parts through Adminer, and return its id.
surface: browser
app: adminer
entry: /?sqlite=&username=admin&db=stock.sqlite&edit=parts
key: [sku]
inputs:
  sku: {type: string, max_length: 40}
  name: {type: string}
  quantity: {type: integer}
  price: {type: decimal}
  notes: {type: string, required: false}
outputs:
  part_id: {type: integer}
fingerprint: [{text: 'Insert: parts'}]
steps:
  # A column's name labels the menu of SQL functions beside it, so fields are found by name.
  - {id: sku, action: fill, target: [{css: '[name="fields[sku]"]'}], value: '{sku}'}
  - {id: name, action: fill, target: [{css: '[name="fields[name]"]'}], value: '{name}'}
  - {id: quantity, action: fill, target: [{css: '[name="fields[quantity]"]'}], value: '{quantity}'}
  - {id: price, action: fill, target: [{css: '[name="fields[price]"]'}], value: '{price}'}
  - id: notes
    if: [{given: notes}]
    action: fill
    target: [{css: '[name="fields[notes]"]'}]
    value: '{notes}'
    # Until Adminer notices the typing, this menu says NULL and the text would be thrown away.
    expect: [{value: [{css: '[name="function[notes]"]'}], equals: ''}]
  - id: save
    action: click
    target: [{role: button, name: Save}]
    commit: true
    expect: [{text: has been inserted}]
    reconcile:
      # An older part with this SKU must not pass for this run's.
      precheck: true
      entry: "/?sqlite=&username=admin&db=stock.sqlite&select=parts\
        &where[0][col]=sku&where[0][op]=%3D&where[0][val]={sku}"
      steps:
        - id: find-id
          action: read
          target: [{css: '#table td[id$="[id]"]'}]
          output: part_id
      done: [{value: [{css: '#table td[id$="[sku]"]'}], equals: '{sku}'}]
      not_done: [{text: 'Select: parts'}, {text: No rows.}]
  - id: part-id
    action: read
    target: [{css: '#content > div.message'}]
    pattern: 'Item (\d+) has been inserted'
    output: part_id
success: [{text: 'Item {part_id} has been inserted'}]
