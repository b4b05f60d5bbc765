schema_version: 1
id: list-bills
version: 1
description: List the bills of some periods, from one SQL-Ledger report for each.
app: sql-ledger
entry: /am.pl?login=admin@books&path=bin/mozilla&action=company_logo
inputs:
  periods:
    type: list
    fields:
      first: {type: date}
      last: {type: date}
outputs:
  bills:
    type: list
    fields:
      vendor: {}
      number: {header: Invoice}
      date: {type: date}
      total: {type: decimal}
steps:
  - id: periods
    action: each
    value: '{periods}'
    as: period
    steps:
      - id: report
        action: goto
        value: '/ap.pl?login=admin@books&path=bin/mozilla&action=transactions&vc=vendor&open=Y&closed=Y&summary=1&l_transdate=Y&l_invnumber=Y&l_name=Y&l_amount=Y&sort=transdate&transdatefrom={period.first}&transdateto={period.last}'
      # Each report ends with its total, in a row that has no label.
      - {id: read, action: read, target: [{css: tr.listheading}], output: bills}
