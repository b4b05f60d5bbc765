schema_version: 1
app: ledger
base_url: http://127.0.0.1:8001
locale: en_US
settle_s: 5
secrets:
  password: {env: LEDGER_PASSWORD}
login:
  when: [{text: Sign in}]
  steps:
    - {id: password, action: fill, target: [{label: Password}], value: '{secrets.password}'}
    - {id: sign-in, action: click, target: [{role: button, name: Sign in}]}
policy:
  max_actions: 500
  rules:
    - {id: no-fault-switches, when: {url: '/_faults*'}, effect: deny}
    - {id: post-invoices, when: {commit: true}, effect: allow}
    - {id: rest, effect: allow}
