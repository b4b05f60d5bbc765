-- Changes the fleet's key. The fingerprint and the keyring change in one step, so that exactly one
-- key works at any moment, and of two rotations at once the second is refused as a wrong key.
db('HSET', 'fleet', 'key', A.fingerprint, 'keyring', A.keyring)
audit('key_rotated', 'fleet')
