schema_version: 1
id: list-users
version: 1
description: List all of DokuWiki's users, which it shows 20 to a page.
app: dokuwiki
entry: /doku.php?do=admin&page=usermanager
outputs:
  users:
    type: list
    fields:
      login: {header: User}
      name: {header: Real Name}
      mail: {header: Email}
      groups: {}
steps:
  - {id: first-page, action: read, target: [{css: 'table:has(#usrmgr__del)'}], output: users}
  - id: other-pages
    action: repeat
    # On the last page the button is still there, but disabled.
    until: [{hidden: [{css: 'button[name="fn[next]"]:enabled'}]}]
    steps:
      - {id: next, action: click, target: [{css: 'button[name="fn[next]"]:enabled'}]}
      - {id: page, action: read, target: [{css: 'table:has(#usrmgr__del)'}], output: users}
