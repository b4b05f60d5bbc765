schema_version: 1
id: create-savings-subaccount
version: 1
description: Create a savings sub-account and return its confirmation number.
surface: browser
app: credit-union
entry: /members
key: [member_id, nickname]
inputs:
  member_id: {type: string, pattern: '^\d{5}$', sensitive: true}
  deposit: {type: decimal, minimum: 25, places: 2}
  nickname: {type: string, max_length: 40, description: Must be new for this member.}
outputs:
  member_name: {type: string}
  reviewed_deposit: {type: decimal, equals: '{deposit}'}
  confirmation: {type: string}
fingerprint: [{text: TellerWorks Release 4.2}]
steps:
  - id: enter-member
    action: fill
    target: [{label: Member ID}, {css: 'input[name=member]'}]
    value: '{member_id}'
  - id: search
    action: click
    target: [{role: button, name: Search}]
    expect: [{text: Member Details}, {value: [{label: Member Number}], equals: '{member_id}'}]
  - {id: name, action: read, target: [{label: Name}], output: member_name}
  - id: open
    action: click
    target: [{role: button, name: Open Sub-Account}]
    expect: [{text: New Sub-Account}]
  - id: choose-type
    action: select
    target: [{label: Account Type}, {css: 'select[name=kind]'}]
    value: Savings
  - id: enter-nickname
    action: fill
    target: [{label: Nickname}, {css: 'input[name=nickname]'}]
    value: '{nickname}'
  - id: enter-deposit
    action: fill
    target: [{label: Opening Deposit}, {css: 'input[name=deposit]'}]
    value: '{deposit}'
  - id: continue
    action: click
    target: [{role: button, name: Continue}]
    expect: [{text: Review New Account}]
  - {id: check-deposit, action: read, target: [{label: Opening Deposit}], output: reviewed_deposit}
  - id: create
    action: click
    target: [{role: button, name: Create Account}]
    commit: true
    expect: [{text: Account Created}]
    # The app refuses a nickname in use before the review, so a hit here is this run's account.
    reconcile:
      entry: '/accounts?member={member_id}&nickname={nickname}'
      steps:
        - id: find-confirmation
          action: read
          target: [{css: td > tt}]
          output: confirmation
      done: [{text: 1 sub-account found}]
      not_done: [{text: No sub-accounts found}]
  - {id: confirmation, action: read, target: [{label: Confirmation}], output: confirmation}
outcomes:
  member_not_found: {when: [{text: No member found}]}
  nickname_in_use: {when: [{text: This nickname is already in use}]}
interruptions:
  notice:
    when: [{text: System Notice}]
    do: [{id: dismiss, action: click, target: [{role: button, name: Dismiss}]}]
  supervisor: {when: [{text: Supervisor Confirmation}], handoff: Confirm the review.}
  denied: {when: [{text: Permission denied}], fail: permission_denied}
success: [{text: Account Created}]
