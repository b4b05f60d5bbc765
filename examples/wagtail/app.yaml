schema_version: 1
app: wagtail
base_url: http://127.0.0.1:8080
settle_s: 10
max_sessions: 1
refusal: [{css: '.messages .error'}]
# The editor reports that it is open, and renders a preview, by itself.
ignore_requests: ['/admin/editing-sessions/*', '*/preview/*']
secrets:
  password: {env: WAGTAIL_PASSWORD}
login:
  when: [{url: '/admin/login/*'}]
  steps:
    - {id: user, action: fill, target: [{label: Username}], value: admin}
    - {id: password, action: fill, target: [{label: Password}], value: '{secrets.password}'}
    - {id: sign-in, action: click, target: [{role: button, name: Sign in}]}
policy:
  rules:
    - {id: no-deleting, when: {url: '*/delete/*'}, effect: deny}
    - {id: publish, when: {commit: true, control: Publish}, effect: allow}
    - {id: rest, effect: allow}
