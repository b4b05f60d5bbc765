schema_version: 1
id: add-user
version: 1
description: Add a user in DokuWiki's user manager.
app: dokuwiki
entry: /doku.php?do=admin&page=usermanager
key: [login]
inputs:
  # DokuWiki would store x#y as x_y, where the reconcile could not find it.
  login: {type: string, pattern: '[a-z0-9]+([._-][a-z0-9]+)*'}
  name: {type: string}
  mail: {type: string}
  groups: {type: string, default: user, pattern: '[a-z]+(,[a-z]+)*'}
  password: {type: string, sensitive: true}
fingerprint: [{text: Add user}]
steps:
  - {id: login, action: fill, target: [{label: User}], value: '{login}'}
  - {id: password, action: fill, target: [{label: Password}], value: '{password}'}
  - {id: again, action: fill, target: [{label: once again}], value: '{password}'}
  - {id: name, action: fill, target: [{label: Real Name}], value: '{name}'}
  - {id: mail, action: fill, target: [{label: Email}], value: '{mail}'}
  - {id: groups, action: fill, target: [{label: Groups}], value: '{groups}'}
  - id: add
    action: click
    target: [{role: button, name: Add}]
    commit: true
    expect: [{text: User added successfully}]
    reconcile:
      precheck: true
      # The filter is a regular expression, and \Q…\E keeps a dot in the login a dot.
      entry: '/doku.php?do=admin&page=usermanager&fn[search][new]=1&userid=%5E%5CQ{login}%5CE$'
      done: [{text: Displaying users 1-1 of 1 found}]
      not_done: [{text: No users found}]
success: [{text: User added successfully}]
