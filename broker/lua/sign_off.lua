-- Removes a worker that is stopping.
remove_worker(A.worker)
admit()
