schema_version: 1
app: dokuwiki
base_url: http://127.0.0.1:8080
settle_s: 10
max_sessions: 1
refusal: [{css: div.error}]
browser:
  # An image on every page starts the wiki's housekeeping.
  skip_urls: ['/lib/exe/taskrunner.php*']
secrets:
  password: {env: DOKUWIKI_PASSWORD}
login:
  when: [{visible: [{role: button, name: Log In}]}]
  steps:
    - {id: user, action: fill, target: [{label: Username}], value: admin}
    - {id: password, action: fill, target: [{label: Password}], value: '{secrets.password}'}
    - {id: log-in, action: click, target: [{role: button, name: Log In}]}
policy:
  rules:
    - {id: no-deleting, when: {control: 'Delete*'}, effect: deny}
    - {id: add-users, when: {commit: true, control: Add}, effect: allow}
    - {id: rest, effect: allow}
