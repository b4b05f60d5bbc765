// Loaded into Playwright's driver, which shares the worker's process group. A worker that is told
// to stop still finishes its runs; the driver leaves when its standard input closes.
for (const signal of ["SIGTERM", "SIGHUP"]) process.on(signal, () => {});
