# yaml-language-server: $schema=schemas/profile.json
# Where the app is, how to log in, and what may be done there.
schema_version: 1
app: @APP@
base_url: @URL@
locale: en_US # how the app spells numbers and dates
# Runs at once, across all workers. Some apps keep a draft or a cart per user, so that two runs under
# one login mix their records. Raise this only if yours does not, or give each session an account.
max_sessions: 1

# If the app asks for a login, describe it here, and set APP_PASSWORD where the runs take place.
# secrets:
#   password: {env: APP_PASSWORD}
# login:
#   when: [{text: Sign in}]
#   steps:
#     - {id: user, action: fill, target: [{label: User}], value: robot}
#     - {id: password, action: fill, target: [{label: Password}], value: '{secrets.password}'}
#     - {id: sign-in, action: click, target: [{role: button, name: Sign in}]}

policy:
  rules: # the first that matches decides
    # A step marked `commit: true` needs approval until a rule such as this one allows it.
    # - {id: writes, when: {commit: true}, effect: allow}
    - {id: rest, effect: allow}
