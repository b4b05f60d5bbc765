-- Adds a sealed line of text for the next alert.
add_notice(A.kind, 'text', A.text)
