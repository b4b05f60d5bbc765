schema_version: 1
app: sql-ledger
base_url: http://127.0.0.1:8080
settle_s: 10
# A second login under the same name ends the first.
max_sessions: 1
refusal: [{css: 'h2.error + p'}]
secrets:
  password: {env: SQL_LEDGER_PASSWORD}
login:
  # "You are logged out!" with a link, or a prompt for the password.
  when: [{visible: [{css: 'a[href="login.pl"], input[type=password]'}]}]
  steps:
    - {id: open, action: goto, value: /login.pl}
    - {id: user, action: fill, target: [{label: Name}], value: admin}
    - {id: password, action: fill, target: [{label: Password}], value: '{secrets.password}'}
    - {id: log-in, action: click, target: [{role: button, name: Login}]}
policy:
  rules:
    - {id: no-deleting, when: {control: 'Delete*'}, effect: deny}
    - {id: post-bills, when: {commit: true, control: Post}, effect: allow}
    - {id: rest, effect: allow}
