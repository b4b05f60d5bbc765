"""What the whole fleet shares: published files, workers, the keeper's calls and status.

Leases are taken and renewed in `worker_registration.py`.
"""
